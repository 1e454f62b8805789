"""Whole corpora: parallel, resumable runs, training recipes' layouts, and a report."""
