"""The lens that a picture was taken with: from the option `fov`, or from the file's tags."""

import io
import math
import struct
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import PIL.Image
from PIL.ExifTags import IFD, Base

from enface.core.errors import UsageError

MIN_FOV_DEGREES = 1
MAX_FOV_DEGREES = 150

_FILM_DIAGONAL_MM = math.hypot(36, 24)
_QUICKTIME_KEY = b"com.apple.quicktime.camera.focal_length.35mm_equivalent"
_TEXT, _FLOAT32, _FLOAT64 = 1, 23, 24  # QuickTime's numbers for the types of values
_MOST_ATOMS = 1000
_SAME_ASPECT = 0.01

Span = tuple[int, int]


def checked_fov(fov: float | None) -> float | None:
    """The option `fov`: the angle between the picture's left and right edges, in degrees."""
    if fov is not None and not MIN_FOV_DEGREES <= fov <= MAX_FOV_DEGREES:
        raise UsageError(
            f"`fov` must be between {MIN_FOV_DEGREES} and {MAX_FOV_DEGREES} degrees, not {fov:g}"
        )
    return fov


def tagged_fov(path: Path, shape: tuple[int, ...], *, is_photo: bool) -> float | None:
    """The horizontal field of view of a file's upright pictures of some shape, if its tags tell.

    Cameras give a focal length for 35 mm film, in a photo's Exif or a video's QuickTime metadata.
    Tags that are damaged or absurd count as missing.
    """
    with suppress(OSError, ValueError, TypeError, SyntaxError, struct.error):
        if focal := _photo_focal(path) if is_photo else _quicktime_focal(path):
            film_width = _FILM_DIAGONAL_MM * shape[1] / math.hypot(*shape[:2])
            fov = math.degrees(2 * math.atan(film_width / 2 / focal))
            return fov if MIN_FOV_DEGREES <= fov <= MAX_FOV_DEGREES else None
    return None


def _photo_focal(path: Path) -> float | None:
    with PIL.Image.open(path) as photo:
        tags, size = photo.getexif().get_ifd(IFD.Exif), photo.size
    taken = [tags.get(Base.ExifImageWidth) or size[0], tags.get(Base.ExifImageHeight) or size[1]]
    is_cropped = abs(min(taken) / max(taken) - min(size) / max(size)) > _SAME_ASPECT
    return None if is_cropped else float(tags.get(Base.FocalLengthIn35mmFilm, 0))


def _quicktime_focal(path: Path) -> float | None:
    """Phones put it in the video track's own metadata, which FFmpeg does not report."""
    with path.open("rb") as file:
        for movie in _named(file, (0, file.seek(0, io.SEEK_END)), b"moov"):
            for holder in [movie, *_named(file, movie, b"trak"), *_named(file, movie, b"udta")]:
                for metadata in _named(file, holder, b"meta"):
                    if focal := _focal_in(file, metadata):
                        return focal
    return None


def _focal_in(file: BinaryIO, metadata: Span) -> float | None:
    start, end = metadata
    if _read(file, (start, start + 4)) == bytes(4):  # MP4 has a version here, and QuickTime none
        start += 4
    numbers = [
        struct.pack(">I", number)
        for first, last in _named(file, (start, end), b"keys")
        for number, (_, key) in enumerate(_atoms(file, (first + 8, last)), 1)
        if _read(file, key) == _QUICKTIME_KEY
    ]
    for items in _named(file, (start, end), b"ilst") if numbers else ():
        for item in _named(file, items, numbers[0]):
            for data in _named(file, item, b"data"):
                return _number(_read(file, data))
    return None


def _number(data: bytes) -> float:
    kind, value = int.from_bytes(data[:4]), data[8:]
    if kind == _TEXT:
        return float(value.removesuffix(b"mm"))
    if kind in (_FLOAT32, _FLOAT64):
        return float(struct.unpack(">f" if kind == _FLOAT32 else ">d", value)[0])
    return int.from_bytes(value[:8])


def _read(file: BinaryIO, span: Span) -> bytes:
    file.seek(span[0])
    return file.read(min(span[1] - span[0], 2 * len(_QUICKTIME_KEY)))


def _named(file: BinaryIO, span: Span, name: bytes) -> list[Span]:
    return [body for found, body in islice(_atoms(file, span), _MOST_ATOMS) if found == name]


def _atoms(file: BinaryIO, span: Span) -> Iterator[tuple[bytes, Span]]:
    """The name and the body of each atom in a stretch of the file."""
    start, end = span
    while start + 8 <= end:
        header = _read(file, (start, start + 16))
        size, name, body = int.from_bytes(header[:4]), header[4:8], start + 8
        if size == 1:
            size, body = int.from_bytes(header[8:]), start + 16
        if not body <= start + size <= end:
            return
        yield name, (body, start + size)
        start += size
