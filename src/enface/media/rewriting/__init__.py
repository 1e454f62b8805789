"""Writing a user's video back with new sound or a new picture. Every command does it here.

All else stays, except what could tell where it was filmed. The result is read back and compared
with its source before it gets its final name. Start reading at `writing.py`.
"""

from enface.media.rewriting.formats import VIDEO_FORMATS
from enface.media.rewriting.sound import NewSound, without_padding
from enface.media.rewriting.writing import rehearse, rewrite

__all__ = ["VIDEO_FORMATS", "NewSound", "rehearse", "rewrite", "without_padding"]
