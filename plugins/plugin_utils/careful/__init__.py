"""Which hosts a `site` run would change, in what order, and whether a wave passed."""
