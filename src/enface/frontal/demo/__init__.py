"""A built-in clip, and the main job run on it."""
