"""Freeing the seen person's voice from noise and from other voices."""

from enface.enhancement.api import enhance, enhance_samples

__all__ = ["enhance", "enhance_samples"]
