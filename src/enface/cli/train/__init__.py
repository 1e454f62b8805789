"""Train a model: one that ships, or your own."""
