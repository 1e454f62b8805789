"""Many voices, rooms and noises from few, for the models that listen."""
