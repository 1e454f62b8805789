"""Following people through a clip: who is where, how each head moves, and how far to trust it."""
