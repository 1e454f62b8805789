"""All that is known of a corpus, in one SQLite file: its tables, its facts, and its older forms."""
