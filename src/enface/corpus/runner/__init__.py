"""Parallel, resumable work on many files. It knows nothing of faces."""
