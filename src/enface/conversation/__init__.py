"""Who speaks when, and what each says."""
