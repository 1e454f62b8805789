"""Steady frontal views of talking faces, and what can be built on them.

Names load on first use, so `import enface` is instant and never imports torch.
"""

import lazy_loader

__version__ = "0.4.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
