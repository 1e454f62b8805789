"""What the torch models share: one training loop, and files that rebuild their model."""
