"""Forced alignment of text to its sound, and mending it where the sound says otherwise."""
