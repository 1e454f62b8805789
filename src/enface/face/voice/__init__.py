"""Lips against sound: whether they belong together, at what offset, and who speaks when."""
