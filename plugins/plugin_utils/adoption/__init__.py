"""A cluster that Motley did not set up: its files are kept, and edited in place."""
