"""Reading words from the lips. The functions need the `speech` extra; importing them does not."""

from enface.lipreading.api import Reading, lipread, lipread_mouths, mouth_features
from enface.lipreading.decoding import Word
from enface.lipreading.loading import load_reader

__all__ = ["Reading", "Word", "lipread", "lipread_mouths", "load_reader", "mouth_features"]
