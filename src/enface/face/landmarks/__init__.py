"""Finding faces and their 3D landmarks, and following each person through a clip."""
