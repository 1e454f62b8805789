"""The spoken words in .srt and .vtt files, each once, without speakers' names or remarks."""

import html
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from enface.core.errors import InputError
from enface.core.tables import read_text
from enface.text.words import Cue, tidy

_REMARK = re.compile(r"\[[^]]*\]|\([^)]*\)|♪[^♪]*♪?")
_MARKUP = re.compile(r"</?[A-Za-z][^<>]*>|<[\d:.]+>")
_DASH = re.compile(r"^[ \t]*-+[ \t]+", re.MULTILINE)  # it marks a change of speaker
_WORD_TIME = re.compile(r"<((?:\d+:)?\d+:\d+\.\d+)>")
_NAME = r"[^\W\d_][\w.'-]*"
_NUMBERED = re.compile(
    r"(speaker|face|voice|person|man|woman|sprecher|spk)[ _-]?#?\d+", re.IGNORECASE
)
_TAG = re.compile(
    rf"(?P<mark>^[ \t]*-?|>>+)[ \t]*(?P<name>{_NAME}(?: {_NAME}){{0,2}}(?: #?\d\d?)?):(?=\s|$)",
    re.M,
)
# A word's time stamp says only when it starts. It is taken to last at most `_WORD_SECONDS`, plus
# `_LETTER_SECONDS` for each of its letters.
_WORD_SECONDS = 0.1
_LETTER_SECONDS = 0.08


@dataclass(frozen=True)
class _Caption:
    lines: list[str]
    start: float
    end: float


def read_subtitles(path: Path) -> list[Cue]:
    """A cue for each caption, or for each word if the captions time their words."""
    text = read_text(path)
    captions = _webvtt(text, path) if text.lstrip().startswith("WEBVTT") else _subrip(text)
    if text.strip() and not captions:
        raise InputError(f"{path}: holds no subtitles with times")
    captions = _unrolled(captions)
    plain = [_plain("\n".join(caption.lines)) for caption in captions]
    without_names = _name_remover(plain)
    cues: list[Cue] = []
    for caption, words in zip(captions, plain, strict=True):
        spoken = tidy(_DASH.sub("", without_names(_REMARK.sub(" ", words))).replace(">>", " "))
        own = list(_by_word(caption, spoken))
        written = tidy(words.replace(">>", " "))
        cues += [replace(own[0], written=written)] if len(own) == 1 and written != spoken else own
    return [cue for cue in cues if (cue.text or cue.written) and cue.start < cue.end]


def without_speaker_numbers(text: str) -> str:
    """A plain text without such tags as "Speaker 1:", which nobody says."""
    return _TAG.sub(lambda tag: " " if _NUMBERED.fullmatch(tag["name"]) else tag[0], text)


def _webvtt(text: str, path: Path) -> list[_Caption]:
    import webvtt

    try:
        captions = webvtt.from_string(text.lstrip()).captions
    except (webvtt.errors.MalformedFileError, webvtt.errors.MalformedCaptionError) as error:
        raise InputError(f"{path}: is no valid WebVTT file ({error})") from error
    return [
        _Caption([*filter(str.strip, c.lines)], _seconds(c.start), _seconds(c.end))
        for c in captions
    ]


def _subrip(text: str) -> list[_Caption]:
    import pysubs2

    return [
        _Caption([*filter(str.strip, e.plaintext.split("\n"))], e.start / 1000, e.end / 1000)
        # Its own removal of tags would take "< 5 and y >" for one.
        for e in pysubs2.SSAFile.from_string(text, "srt", keep_html_tags=True)
    ]


def _seconds(stamp: str) -> float:
    return sum(float(part) * 60.0**k for k, part in enumerate(reversed(stamp.split(":"))))


def _plain(text: str) -> str:
    return html.unescape(_MARKUP.sub("", text))


def _unrolled(captions: list[_Caption]) -> list[_Caption]:
    """Rolling captions show a line again above the next. Elsewhere a repeated line was repeated."""

    def repeated(before: _Caption, caption: _Caption) -> int:
        old, new = ([tidy(_plain(line)) for line in c.lines] for c in (before, caption))
        return next((n for n in range(len(new), 0, -1) if old[-n:] == new[:n]), 0)

    pairs = list(itertools.pairwise(captions))
    repeats = list(itertools.starmap(repeated, pairs))
    rolled = [n > 0 for n, (_, later) in zip(repeats, pairs, strict=True) if len(later.lines) > 1]
    if sum(rolled) <= len(rolled) / 2:
        return captions
    return [replace(c, lines=c.lines[n:]) for c, n in zip(captions, [0, *repeats], strict=True)]


def _name_remover(texts: Sequence[str]) -> Callable[[str], str]:
    """Words before a colon are a speaker's name if their form shows it, or the file's habit."""

    def is_sure(tag: re.Match[str]) -> bool:
        name = tag["name"]
        stands_out = name.isupper() and len(name) > 1 and not tag.string.isupper()
        is_titled = " " in name and name.istitle() and not name[-1].isdigit()
        return (
            tag["mark"].startswith(">")
            or stands_out
            or is_titled
            or bool(_NUMBERED.fullmatch(name))
        )

    tags = [tag for text in texts for tag in _TAG.finditer(text)]
    counts, names_speakers = Counter(tag["name"] for tag in tags), any(map(is_sure, tags))

    def removed(tag: re.Match[str]) -> str:
        words = tag["name"].split()
        could_be = len(words) < 3 and all(word[0].isupper() for word in words)
        is_usual = counts[tag["name"]] > 1 or (names_speakers and len(words) == 1)
        return " " if is_sure(tag) or (could_be and is_usual) else tag[0]

    return lambda text: _TAG.sub(removed, text)


def _by_word(caption: _Caption, spoken: str) -> Iterator[Cue]:
    """A cue for each piece between the caption's own word times, if it has any."""
    first, *rest = _WORD_TIME.split(" ".join(caption.lines))
    if not rest:
        yield Cue(spoken, caption.start, caption.end)
        return
    times, words = [caption.start, *map(_seconds, rest[::2]), caption.end], spoken.split()
    for piece, (start, end) in zip([first, *rest[1::2]], itertools.pairwise(times), strict=True):
        own = [words.pop(0) for word in tidy(_plain(piece)).split() if words[:1] == [word]]
        longest = sum(_WORD_SECONDS + _LETTER_SECONDS * len(word) for word in own)
        yield Cue(" ".join(own), start, min(end, round(start + longest, 3)))
    yield Cue(" ".join(words), times[-2], caption.end)  # those that touched a remark
