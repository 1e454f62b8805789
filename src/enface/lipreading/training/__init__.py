"""Training a lip reader. Nothing that reads lips imports this package."""

from enface.lipreading.training.api import train_lipread

__all__ = ["train_lipread"]
