"""Leaving out where a video was filmed."""

import io
import re
from collections.abc import Mapping

import PIL.Image
import PIL.ImageOps

_PLACE_NAME = re.compile("location|gps|latitude|longitude|xyz|coordinates", re.IGNORECASE)
# ISO 6709, and what XMP, GPX and drones' subtitles write.
_COORDINATES = re.compile(
    r"[+-]\d\d\.\d+[+-]\d{3}\.\d+|(latitude|longitude|gps|\blat)[\s:=(>\"']+-?\d+[.,]\d",
    re.IGNORECASE,
)


def without_place(tags: Mapping[str, str]) -> dict[str, str]:
    """The tags of a file, a stream or a chapter, less those that give a place."""
    return {
        name: value
        for name, value in tags.items()
        if not (_PLACE_NAME.search(name) or _COORDINATES.search(value))
    }


def holds_coordinates(content: bytes) -> bool:
    """Whether a subtitle or an attached file gives a place."""
    return bool(_COORDINATES.search(content.decode("latin-1")))


def bare_picture(content: bytes) -> bytes:
    """Cover art without its EXIF and XMP, in the same format. Empty if it cannot be read."""
    result = io.BytesIO()
    try:
        with PIL.Image.open(io.BytesIO(content)) as cover:
            pixels = cover.convert("RGB" if cover.format in ("JPEG", "MPO") else "RGBA")
            pixels.info = {}
            pixels.save(result, cover.format, quality=95)
    except (OSError, SyntaxError, ValueError, PIL.Image.DecompressionBombError):
        return b""
    return result.getvalue()
