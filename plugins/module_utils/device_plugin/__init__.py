"""Device plugins: which one serves a card, and with what settings."""
