"""Training the lip predictor that `synchrony` runs: a small student of a large teacher."""
