"""The transcript beside a video, as the words that may have been said, and their pronunciations."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from enface.core.errors import InputError
from enface.core.files import PathLike, existing_file
from enface.core.tables import read_text
from enface.text.alignment.readings import looks_english, tokens_of
from enface.text.subtitles import without_speaker_numbers
from enface.text.words import Words, split_words

ARPABET = {
    "AA", "AE", "AH", "AO", "AW", "AY", "EH", "ER", "EY", "IH", "IY", "OW", "OY", "UH", "UW",
    "B", "CH", "D", "DH", "F", "G", "HH", "JH", "K", "L", "M", "N", "NG", "P", "R", "S", "SH", "T",
    "TH", "V", "W", "Y", "Z", "ZH",
}  # fmt: skip
_SUFFIXES = (".txt", ".lab", ".TXT", ".LAB")
_REMARK = re.compile(r"\[[^\]\[]*\]|\{[^{}]*\}|<[^\s<>]*>|\([^()]*\)")
_SPEAKER_CODE = re.compile(r"^\s*\*?[A-Z]+\d*:\s", re.MULTILINE)  # as "A:", "INT:" or "*CHI:"
_TIMED_LINE = re.compile(r"\s*\d[\d.]*\s+\d[\d.]*\s+\S.*")
_FOREIGN_SHARE = 0.25
_MOST_NAMED = 8


@dataclass(frozen=True)
class Transcript:
    """`readings` has, for each written word in turn, the ways in which it can be said."""

    path: Path
    readings: list[list[Words]]


def transcript_beside(video: Path) -> Path:
    """The .txt or .lab file of a video's name."""
    paths = (video.with_suffix(suffix) for suffix in _SUFFIXES)
    if found := next(filter(Path.is_file, paths), None):
        return found
    raise InputError(f"{video}: has no {video.stem}.txt or {video.stem}.lab beside it to align")


def read_transcript(path: Path, is_known: Callable[[str], bool]) -> Transcript:
    """Refuse one with words that the dictionary lacks, since their phones would be guesses."""
    readings: list[list[Words]] = []
    unknown: dict[str, None] = {}
    for token in tokens_of(text := _spoken_text(path)):
        if token.is_sayable:
            ways = list(dict.fromkeys(filter(None, map(split_words, token.readings))))
            readings.append([way for way in ways if all(map(is_known, way))])
            if not readings[-1]:
                lacking = [word for word in ways[0] if not is_known(word)] if ways else []
                unknown |= dict.fromkeys(lacking or [token.written])
    if not readings:
        raise InputError(f"{path}: has no words")
    if unknown:
        named = ", ".join(list(unknown)[:_MOST_NAMED]) + ", ..." * (len(unknown) > _MOST_NAMED)
        advice = "correct the spelling, or give the phones in `dictionary`"
        if readings.count([]) > _FOREIGN_SHARE * len(readings) and not looks_english(text):
            advice += (
                ". `align` knows only English; for another language, make TextGrids with the "
                "Montreal Forced Aligner and give `tier`"
            )
        raise InputError(f"{path}: the English dictionary lacks {named}; {advice}")
    return Transcript(path, readings)


def _spoken_text(path: Path) -> str:
    lines = read_text(path).strip().splitlines()
    if lines and lines[0].lower().startswith("text:"):  # LRS2 and LRS3 go on with other fields
        lines = [lines[0].partition(":")[2]]
    if len(lines) > 1 and all(_TIMED_LINE.fullmatch(line) for line in lines if line.strip()):
        raise InputError(
            f"{path}: has times in it; keep only the words, or give a table of them as `timings`"
        )
    text = without_speaker_numbers(_SPEAKER_CODE.sub(" ", "\n".join(lines)))
    return _REMARK.sub(" ", text)


def read_dictionary(path: PathLike) -> Iterator[tuple[str, str]]:
    """Each word and its phones without stress, from a file in CMUdict's form."""
    for number, line in enumerate(read_text(existing_file(path)).splitlines(), 1):
        if not (fields := re.sub(r"(#|;;;).*", "", line).replace(",", " ").split()):
            continue
        words = split_words(re.sub(r"\(\d+\)$", "", fields[0]))
        # Numbers between the word and its phones are probabilities.
        phones = [f.upper().rstrip("012") for f in fields[1:] if not re.fullmatch(r"[\d.]+", f)]
        if strange := next((phone for phone in phones if phone not in ARPABET), None):
            raise InputError(f"{path}, line {number}: {strange} is no phone of ARPAbet")
        if not phones:
            raise InputError(
                f"{path}, line {number}: needs a word and its phones, as in: enface AA N F AA S"
            )
        if len(words) == 1:  # a transcript's words are split at hyphens, so no others can occur
            yield words[0], " ".join(phones)


def derived_phones(word: str, phones_of: Callable[[str], str | None]) -> str | None:
    """Those of a word that differs from a listed one only by accents, or by a possessive ending."""
    plain = "".join(c for c in unicodedata.normalize("NFD", word) if not unicodedata.combining(c))
    if found := phones_of(plain):
        return found
    if not plain.endswith("'s") or not (stem := phones_of(word[:-2]) or phones_of(plain[:-2])):
        return None
    last = stem.split()[-1]
    if last in ("S", "Z", "SH", "ZH", "CH", "JH"):
        return f"{stem} IH Z"
    return f"{stem} S" if last in ("P", "T", "K", "F", "TH") else f"{stem} Z"
