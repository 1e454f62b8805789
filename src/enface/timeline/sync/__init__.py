"""Audio-visual synchrony: whether lips say a sound, and how late that sound is."""
