"""How a sharp picture became a tiny one, and making a result agree with its input."""
