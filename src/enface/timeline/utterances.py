"""Cutting speech into utterances. Every command that needs them cuts them here."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from enface.core.arrays import Floats
from enface.timeline.rules import UTTERANCES

Span = tuple[float, float]
_CLICK_SECONDS = 0.2  # less sound than this, alone, is no speech
_VALLEY_SECONDS = 0.08  # the width over which the quietest moment is looked for
_LIKELY_SYNC = 0.6


@dataclass(frozen=True)
class Utterance:
    """One speaker's speech from `start` to `end` of the sound, within one `shot` of the picture.

    `face` is the likeliest speaker in view, `sync` the probability that its lips say this sound,
    and `delay` how late the sound is beyond the recording's offset.
    """

    start: float
    end: float
    shot: Span
    speaker: str
    face: int | None = None
    delay: float = 0.0
    sync: float = 0.0
    is_overlapped: bool = False


def speech_spans(
    activity: Floats,
    rate: float,
    within: Span,
    *,
    longest: float,
    padding: float = UTTERANCES.padding_seconds,
) -> Iterator[Span]:
    """In seconds: the speech between pauses, with some `padding` at each end.

    `activity` has `rate` values a second, and is speech where it is over 0.5. What is too long is
    cut where it is lowest.
    """
    first, stop = (max(round(time * rate), 0) for time in within)
    active = first + np.flatnonzero(activity[first:stop] > 0.5)
    pause = max(UTTERANCES.pause_seconds, 2 * padding)
    for run in np.split(active, np.flatnonzero(np.diff(active) > pause * rate) + 1):
        if len(run) > _CLICK_SECONDS * rate:
            start = max(run[0] / rate - padding, within[0])
            end = min((run[-1] + 1) / rate + padding, within[1])
            yield from short_spans(activity, rate, (start, end), longest=longest)


def short_spans(activity: Floats, rate: float, span: Span, *, longest: float) -> Iterator[Span]:
    """Cut a span where it is quietest, as often as needed."""
    start, end = map(float, span)
    while end - start > longest:
        low = round((start + longest / 3) * rate)
        high = round(min(start + longest, end - UTTERANCES.short_seconds) * rate) - 2
        quietest = gaussian_filter1d(activity[low:high], _VALLEY_SECONDS * rate).argmin()
        yield start, float((low + quietest) / rate)
        start = float((low + quietest) / rate)
    yield start, end


def held_together(speech: Floats, rate: float, spans: Sequence[Span]) -> Floats:
    """Voice activity in which some spans, such as subtitles, have no pauses."""
    activity = speech.copy()
    for span in spans:
        first, stop = (max(round(time * rate), 0) for time in span)
        heard = first + np.flatnonzero(speech[first:stop] > 0.5)
        if len(heard):
            activity[heard[0] : heard[-1]] = 1
            activity[first + 3 : stop - 3] *= 2  # the cheapest cut is between two of them
    return activity


def joined(utterances: Sequence[Utterance], longest: float) -> Iterator[Utterance]:
    """Join a short utterance and its neighbour, if one face says both."""
    held: Utterance | None = None
    for later in utterances:
        if held and _belong_together(held, later) and later.end - held.start <= longest:
            held = replace(max(held, later, key=lambda u: u.sync), start=held.start, end=later.end)
            continue
        if held:
            yield held
        held = later
    if held:
        yield held


def _belong_together(one: Utterance, later: Utterance) -> bool:
    return (
        (one.face, one.shot, one.is_overlapped) == (later.face, later.shot, later.is_overlapped)
        and min(one.sync, later.sync) > _LIKELY_SYNC
        and min(one.end - one.start, later.end - later.start) < UTTERANCES.short_seconds
        and later.start - one.end < UTTERANCES.bridged_seconds - 2 * UTTERANCES.padding_seconds
    )
