"""Training the enhancers. Nothing that cleans a recording imports this package."""

from enface.enhancement.training.api import train_enhance

__all__ = ["train_enhance"]
