"""Frontal views: the warp, and the passes that take a clip through it."""
