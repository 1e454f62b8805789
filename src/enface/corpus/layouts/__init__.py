"""Where a corpus's files go: our own folders, or a training recipe's."""
