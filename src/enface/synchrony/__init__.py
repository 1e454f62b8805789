"""`sync` and `speakers`, and training the network that predicts lips from sound."""
