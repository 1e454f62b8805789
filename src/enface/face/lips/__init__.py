"""What the lips do, as numbers."""
