"""Freeing the seen person's voice from noise and from other voices."""

from enface.enhancement.api import enhance, enhance_samples
from enface.enhancement.report import EnhanceReport
from enface.enhancement.result import Enhanced

__all__ = ["EnhanceReport", "Enhanced", "enhance", "enhance_samples"]
