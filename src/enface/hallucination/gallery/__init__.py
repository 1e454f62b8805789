"""Good photos as textured heads: building a gallery, and its file."""
