"""Training: the torch models' one loop and their files, and the face model, which needs neither."""
