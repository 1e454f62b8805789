"""Folders of examples: listing them, their splits and transcripts, and each layout on disk."""
