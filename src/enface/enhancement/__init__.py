"""Freeing the seen person's voice from noise and from other voices."""

from enface.enhancement.api import enhance, enhance_samples
from enface.enhancement.report import EnhanceReport

__all__ = ["EnhanceReport", "enhance", "enhance_samples"]
