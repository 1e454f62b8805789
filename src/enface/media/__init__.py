"""Video, sound and image files, with their timestamps. Pictures are RGB; times are seconds."""
