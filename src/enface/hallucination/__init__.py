"""Restoring a tiny face from a gallery of good photos.

After "Identity-Preserving Pose-Robust Face Hallucination Through Face Subspace Prior". Pictures
are (height, width, channels) arrays on a scale of 0 to 255. "Tiny" is the input's resolution and
"sharp" the result's.
"""

from enface.hallucination.batch import RestoredFile, hallucinate_each
from enface.hallucination.gallery.building import build_gallery
from enface.hallucination.gallery.store import Gallery
from enface.hallucination.restore import Restoration, RestoredFace, SourcePhoto, hallucinate

__all__ = [
    "Gallery",
    "Restoration",
    "RestoredFace",
    "RestoredFile",
    "SourcePhoto",
    "build_gallery",
    "hallucinate",
    "hallucinate_each",
]
