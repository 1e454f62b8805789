"""What is known not to tell where a video was filmed. Nothing else is written back.

Devices log their position in too many ways to search for, so these are lists of what may stay.
"""

import io
import re
from collections.abc import Iterable, Mapping

import PIL.Image

_USUAL_TAGS = frozenset(
    """
    actor album album_artist artist author category comment comments compilation composer
    content_type copyright creation_time creationdate date date_recorded date_released description
    director disc displayname encoded_by episode_id episode_sort filename firmware genre grouping
    handler_name keywords language license lyrics make manufacturer media_type mimetype model name
    network original_format performer producer publisher purl rating reel_name season_number show
    software sort_album sort_album_artist sort_artist sort_composer sort_name sort_show subject
    summary synopsis time_reference timecode title track url version year capture.fps
    full-frame-rate-playback-intent alpha_mode stereo_mode company_name product_name
    product_version modification_date
    """.split()  # noqa: SIM905
)
_VENDOR_PREFIX = re.compile(r"^com\.(apple\.quicktime|android)\.")
_LANGUAGE_SUFFIX = re.compile(r"-[a-z]{3}$")
# These describe the old file's bytes. The new file gets its own.
_BOOKKEEPING_TAGS = re.compile(
    "_statistics|bps|number_of_|duration|encoder|major_brand|minor_version|compatible_brands"
    "|vendor_id|itunsmpb|.*(uid|umid|_ul|_num)$|application_platform"
)
# A number as fine as a coordinate, which is not part of a date or a version; or an angle.
_FINE_NUMBER = re.compile(r"(?<![\d.])\d+(?:\.\d{2,}|,\d{4,})(?!\.?\d)|\d\s*(?:°|deg\b)")
_FINER_THAN_A_PRICE = re.compile(r"\d(?:\.\d{3}|,\d{4}|°\s*\d)")
_FONT_SIGNATURES = (b"\x00\x01\x00\x00", b"OTTO", b"true", b"ttcf", b"wOFF", b"wOF2")
_MAX_DIGIT_SHARE = 0.1
"""Of the letters and digits in a caption. Speech has about 1%, and a device's log over 20%."""
_MIN_DIGITS_OF_A_POSITION = 6
_MAX_SHARE_OF_READINGS = 2 / 3
"""Of a track's captions. In a log, every one is full of numbers."""


def sorted_tags(tags: Mapping[str, str]) -> tuple[dict[str, str], list[str]]:
    """The tags of a file, a stream or a chapter that may stay, and the names of the others."""
    kept, removed = {}, []
    for name, value in tags.items():
        plain = _LANGUAGE_SUFFIX.sub("", _VENDOR_PREFIX.sub("", name.lower()))
        if plain in _USUAL_TAGS and not _has_two_fine_numbers(value):
            kept[name] = value
        elif not _BOOKKEEPING_TAGS.match(plain):
            removed.append(name)
    return kept, removed


def are_mostly_words(captions: Iterable[str]) -> bool:
    """Whether a subtitle track is speech, and not the log of a drone or a dashcam."""
    readings = total = 0
    for letters, digits in map(_letters_and_digits, captions):
        readings += digits >= max(_MIN_DIGITS_OF_A_POSITION, _MAX_DIGIT_SHARE * (letters + digits))
        total += letters + digits > 0
    return readings <= _MAX_SHARE_OF_READINGS * total


def is_a_position(caption: str) -> bool:
    """Whether one caption among the speech holds a pair of coordinates."""
    letters, digits = _letters_and_digits(caption)
    is_bare = digits > letters and not re.search("[$€£%] ?\\d", caption)
    is_fine = len(_FINER_THAN_A_PRICE.findall(caption)) >= 2
    return _has_two_fine_numbers(caption) and (is_bare or is_fine)


def is_font(content: bytes) -> bool:
    return content.startswith(_FONT_SIGNATURES)


def bare_picture(content: bytes) -> bytes:
    """Cover art without its EXIF and XMP, in the same format. Empty if it cannot be read."""
    result = io.BytesIO()
    try:
        with PIL.Image.open(io.BytesIO(content)) as cover:
            is_jpeg = cover.format in ("JPEG", "MPO")
            pixels = cover.convert("RGB" if is_jpeg else "RGBA")
            pixels.info = {}
            pixels.save(result, "JPEG" if is_jpeg else cover.format, quality=95)
    except (OSError, SyntaxError, ValueError, PIL.Image.DecompressionBombError):
        return b""
    return result.getvalue()


def _letters_and_digits(text: str) -> tuple[int, int]:
    return sum(map(str.isalpha, text)), sum(map(str.isdigit, text))


def _has_two_fine_numbers(text: str) -> bool:
    return len(_FINE_NUMBER.findall(text)) >= 2
