"""A language by its name or its code."""

from contextlib import suppress
from typing import NamedTuple, Self

from enface.core.errors import UsageError

# Whisper's names that ISO 639 has otherwise, and its codes that are not those of ISO 639-1.
_ISO_CODES = {
    "greek": "el", "occitan": "oc", "nynorsk": "nn", "myanmar": "my", "cantonese": "yue",
    "mandarin": "zh", "jw": "jv", "iw": "he",
}  # fmt: skip
_WHISPER_CODES = {"jv": "jw", "nb": "no", "cmn": "zh", "fil": "tl"}
# Codes that ISO 639 has withdrawn, but YouTube still names its subtitles by.
_OLD_CODES = {"he": "iw", "id": "in", "yi": "ji", "jv": "jw", "ro": "mo"}


class Language(NamedTuple):
    """Its `code`, as Whisper has it, and the `names` that files may give it, in lower case."""

    code: str
    names: frozenset[str]

    @classmethod
    def of(cls, name: str) -> Self:
        from iso639 import Lang
        from iso639.exceptions import DeprecatedLanguageValue, InvalidLanguageValue

        given = name.lower()
        for spelling in (_ISO_CODES.get(given, given), name.title()):
            with suppress(InvalidLanguageValue, DeprecatedLanguageValue):
                found = Lang(spelling)
                code = found.pt1 or found.pt3
                names = {given, code, found.pt2b, found.pt3, found.name.lower()}
                names = (names | {_OLD_CODES.get(code, "")}) - {""}
                return cls(_WHISPER_CODES.get(code, code), frozenset(names))
        raise UsageError(f"`language` must be one such as en or German, not {name!r}")
