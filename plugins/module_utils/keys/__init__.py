"""The JWT key, and the rotation of it and of munge's, on one host."""
