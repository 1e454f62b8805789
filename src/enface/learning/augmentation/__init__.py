"""Audio augmentation: making many voices, rooms and noises from a few recordings."""
