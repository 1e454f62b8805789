"""Training the lip predictor, by distilling a large speech model into a small network."""
