"""An AVIF file's crop, its `clap` box (ISO/IEC 14496-12, 12.1.4), which Pillow does not apply."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_HEADER_BYTES = 2**20
_FULL_BOX_BYTES = 4  # a version, and flags


def clean_aperture(path: Path, width: int, height: int) -> tuple[int, int, int, int]:
    """The left, top, right and bottom of what is to be shown, before any rotation."""
    with path.open("rb") as file:
        header = file.read(_HEADER_BYTES)
    with suppress(KeyError, IndexError, struct.error, ZeroDivisionError):
        fractions = struct.unpack(">IIIIiIiI", _main_properties(header)[b"clap"])
        wide, high, right, down = (
            a / b for a, b in zip(fractions[::2], fractions[1::2], strict=True)
        )
        left, top = round((width - wide) / 2 + right), round((height - high) / 2 + down)
        if 0 <= left <= width - wide < width and 0 <= top <= height - high < height:
            return left, top, left + max(round(wide), 1), top + max(round(high), 1)
    return 0, 0, width, height


def _main_properties(header: bytes) -> dict[bytes, bytes]:
    """Those of the primary item, by their type. A thumbnail has properties of its own."""
    meta = dict(_boxes(dict(_boxes(header))[b"meta"][_FULL_BOX_BYTES:]))
    main = int.from_bytes(meta[b"pitm"][_FULL_BOX_BYTES:])
    lists = dict(_boxes(meta[b"iprp"]))
    properties, links = list(_boxes(lists[b"ipco"])), lists[b"ipma"]
    item_bytes, index_bytes = 4 if links[0] else 2, 2 if links[3] & 1 else 1
    start = _FULL_BOX_BYTES + 4
    while True:
        item, count = int.from_bytes(links[start : start + item_bytes]), links[start + item_bytes]
        first = start + item_bytes + 1
        start = first + count * index_bytes
        if item == main:
            # The highest bit says whether a property is essential.
            places = range(first, start, index_bytes)
            numbers = [int.from_bytes(links[k : k + index_bytes]) for k in places]
            numbers = [number % 2 ** (8 * index_bytes - 1) for number in numbers]
            return dict(properties[number - 1] for number in numbers if number)


def _boxes(content: bytes) -> Iterator[tuple[bytes, bytes]]:
    start = 0
    while (size := int.from_bytes(content[start : start + 4])) >= 8:
        yield content[start + 4 : start + 8], content[start + 8 : start + size]
        start += size
