"""What the torch models share for training: the loop, optimizers, augmentation and files."""
