"""Who speaks when: voice activity, the offset between lips and sound, and the active speaker."""
