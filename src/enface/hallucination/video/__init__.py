"""Tiny faces in video: following them, and restoring each frame with the help of its neighbours."""
