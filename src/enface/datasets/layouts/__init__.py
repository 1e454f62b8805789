"""A corpus on disk: our own folders, or a training recipe's. Each layout writes and reads."""
