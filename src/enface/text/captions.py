"""Laying timed words out as subtitles: at most two lines of 42, for a second or more, in turn."""

import html
import itertools
import math
import re
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from enface.text.words import TimedWord, joined

LINE_CHARACTERS = 42
_LEAST_SECONDS = 1.0
_LONGEST_SECONDS = 7.0
_PAUSE_SECONDS = 0.8  # a cue does not stay up through a longer pause
_LINGER_SECONDS = 0.3
_CUE_COST = 1.5
# A line is better broken before one of the first, and worse after one of the second.
_OPENERS = frozenset(
    "and but or because that which who when where if so as to in on at for with from by".split()  # noqa: SIM905
)
_LEANERS = _OPENERS | frozenset("a an the of my your our their his her its i we not very".split())  # noqa: SIM905


@dataclass(frozen=True)
class Caption:
    """One cue. A caption of two speakers has a line for each."""

    start: float
    end: float
    lines: tuple[str, ...]
    speakers: tuple[str, ...]

    def as_text(self, *, for_webvtt: bool) -> str:
        """WebVTT marks each speaker with a voice tag, which players do not show."""
        if not for_webvtt:
            return "\n".join(self.lines)
        names = itertools.cycle(self.speakers)
        tagged = ((next(names), html.escape(line, quote=False)) for line in self.lines)
        return "\n".join(
            f"<v {html.escape(name)}>{line}</v>" if name else line for name, line in tagged
        )


@dataclass(frozen=True)
class _Phrase:
    speaker: str
    words: Sequence[TimedWord]

    @property
    def start(self) -> float:
        return self.words[0].start

    @property
    def end(self) -> float:
        return self.words[-1].end


def captions(
    by_speaker: Mapping[str, Sequence[TimedWord]], *, shown: Container[str] = ()
) -> list[Caption]:
    """Where the speaker changes, a cue begins with their name if that is `shown`, or a dash."""
    dash = "- " if len(by_speaker) > 1 else ""
    labels = {name: f"{name}: " if name in shown else dash for name in by_speaker}
    everyone = sorted(((w.start, w.end, name) for name, own in by_speaker.items() for w in own))
    phrases = [
        _Phrase(name, words)
        for name, own in by_speaker.items()
        for words in _phrases(own, labels[name], [(a, b) for a, b, who in everyone if who != name])
    ]
    return _one_at_a_time(list(_laid_out(sorted(phrases, key=lambda p: p.start), labels)))


def _phrases(
    words: Sequence[TimedWord], label: str, others: Sequence[tuple[float, float]]
) -> Iterator[Sequence[TimedWord]]:
    """The cheapest way to cut one speaker's words into cues, by dynamic programming.

    While another talks too, a cue gets one line, so that both fit.
    """
    busy = {tick for span in others for tick in _ticks(*span)}
    is_shared = [not busy.isdisjoint(_ticks(word.start, word.end)) for word in words]
    best = [(0.0, 0)]
    for stop in range(1, len(words) + 1):
        options: list[tuple[float, int]] = []
        for first in range(stop - 1, -1, -1):
            own = words[first:stop]
            lines = _lines(own, label)
            is_too_long = own[-1].end - own[0].start > _LONGEST_SECONDS or lines is None
            is_too_long |= len(lines or ()) > 1 and any(is_shared[first:stop])
            has_pause = len(own) > 1 and own[1].start - own[0].end > _PAUSE_SECONDS
            if options and (is_too_long or has_pause):
                break
            brevity = max(1.5 * _LEAST_SECONDS - (own[-1].end - own[0].start), 0)
            inner_ends = sum(_ends_sentence(word) for word in own[:-1])
            cost = _CUE_COST + 2 * brevity + inner_ends + 2 * _break_cost(words, stop)
            options.append((best[first][0] + cost, first))
        best.append(min(options))
    edges = [len(words)]
    while edges[-1]:
        edges.append(best[edges[-1]][1])
    return (words[first:stop] for first, stop in itertools.pairwise(edges[::-1]))


def _ticks(start: float, end: float) -> range:
    """The quarters of a second that fall in a span."""
    return range(int(4 * start) + 1, int(4 * end) + 1)


def _ends_sentence(word: TimedWord) -> bool:
    return bool(re.search(r"[.?!。][\"')]*$", word.text)) and not re.fullmatch(
        r"(\w\.){2,}|(Mrs?|Ms|Dr|St)\.", word.text
    )


def _break_cost(words: Sequence[TimedWord], place: int) -> float:
    """Of a break before a word: least between sentences, and then between clauses and in pauses."""
    if place == len(words) or _ends_sentence(words[place - 1]):
        return 0.0
    before, after = words[place - 1], words[place]
    if before.text[-1] in ",;:\u2014\u2013":
        return 0.5
    is_in_name = before.text.istitle() and after.text.istitle()
    cost = (
        3.0
        if is_in_name or before.text.lower() in _LEANERS
        else 1.2
        if after.text.lower() in _OPENERS
        else 2.0
    )
    return max(cost - 3 * (after.start - before.end), 0.5)


def _lines(words: Sequence[TimedWord], label: str) -> tuple[str, ...] | None:
    """One line, or two that are about as long. None if they do not fit."""
    whole = label + _joined(words)
    if len(whole) <= LINE_CHARACTERS:
        return (whole,)
    options = []
    for place in range(1, len(words)):
        pair = label + _joined(words[:place]), _joined(words[place:])
        if max(map(len, pair)) <= LINE_CHARACTERS:
            options.append(
                (_break_cost(words, place) + abs(len(pair[0]) - len(pair[1])) / 20, pair)
            )
    return min(options)[1] if options else None


def _joined(words: Sequence[TimedWord]) -> str:
    return joined(word.text for word in words)


def _laid_out(phrases: Sequence[_Phrase], labels: Mapping[str, str]) -> Iterator[Caption]:
    """Two short phrases by different speakers share a cue if they overlap, or come too quickly."""
    last_speaker, place = None, 0
    while place < len(phrases):
        own, later = phrases[place], phrases[place + 1 : place + 2]
        pair = [_lines(phrase.words, labels[phrase.speaker]) or () for phrase in (own, *later)]
        if (
            later
            and later[0].speaker != own.speaker
            and later[0].start < max(own.end - _LINGER_SECONDS, own.start + _LEAST_SECONDS)
            and [len(lines) for lines in pair] == [1, 1]
        ):
            speakers = own.speaker, later[0].speaker
            yield Caption(own.start, max(own.end, later[0].end), pair[0] + pair[1], speakers)
            last_speaker, place = None, place + 2
            continue
        label = labels[own.speaker] if own.speaker != last_speaker else ""
        lines = _lines(own.words, label) or (label + _joined(own.words),)
        yield Caption(own.start, own.end, lines, (own.speaker,))
        last_speaker, place = own.speaker, place + 1


def _one_at_a_time(cues: Sequence[Caption]) -> list[Caption]:
    """A cue waits until the one before has had its second, and ends when the next begins."""
    starts = list(
        itertools.accumulate((cue.start for cue in cues), lambda a, b: max(b, a + _LEAST_SECONDS))
    )
    return [
        replace(
            cue,
            start=start,
            end=min(max(cue.end + _LINGER_SECONDS, start + _LEAST_SECONDS), following),
        )
        for cue, start, following in zip(cues, starts, [*starts[1:], math.inf], strict=False)
    ]
