"""Finding the input's faces, and bringing the gallery to their pose and light."""
