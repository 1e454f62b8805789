"""Who speaks when: the likeliest sequence of speakers, by Viterbi's algorithm."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d
from scipy.special import logsumexp

from enface.core.arrays import Floats, Ints, Mask, ramp
from enface.media.retiming import Retiming
from enface.timeline.sync.agreement import STEP_FRAMES, by_step, evidence, turn_taking_odds
from enface.timeline.sync.rules import TURNS
from enface.timeline.sync.signals import Section, Signals
from enface.timeline.sync.spectrum import FRAME_RATE

Spans = Mapping[int, Sequence[tuple[float, float]]]
"""Starts and ends in seconds, by the face's number."""
_NO_FACE = 0
_OWN_REACH = 15  # how many frames a face may be off the common offset
_DELAYS = np.arange(-_OWN_REACH, _OWN_REACH + 1)
_LONGEST_PAUSE_SECONDS, _SHORTEST_TURN_SECONDS = 0.5, 0.15


@dataclass(frozen=True)
class Turn:
    """Someone is heard from `start` to `end` of the sound, in seconds since the first frame.

    `face` is the number that the option `face` takes, or None. Then the voice is from off screen,
    unless it `is_unsure`: someone in view may be the speaker. The lips move `offset` seconds
    earlier. `text` is what is said, if that was transcribed.
    """

    start: float
    end: float
    face: int | None
    offset: float = 0.0
    is_unsure: bool = False
    text: str = ""


@dataclass(frozen=True)
class _Steps:
    """One section. Column 0 of `scores` is off screen, and the others are `faces[1:]`."""

    faces: list[int]
    scores: Floats
    speech: Floats
    together: Floats
    """From 0 to 1: two voices are heard."""
    moving: Floats


def find_turns(timeline: Signals, retiming: Retiming, in_view: Spans | None = None) -> list[Turn]:
    """Everyone's turns in order, given the sound's course. Those of two at once overlap.

    `in_view` says when each face is in the picture, with or without lips that can be followed.
    """
    timeline = timeline.retimed(retiming)
    delays = _own_delays(timeline)
    together = two_voices(timeline.prediction.overlap)
    sections = [_steps(timeline, section, delays, together) for section in timeline.sections]
    pieces = []
    for section, steps, path in zip(
        timeline.sections, sections, _best_speakers(sections), strict=True
    ):
        speech = timeline.on_picture(timeline.prediction.speech, section.frames) > 0.5
        second = _second_speakers(steps, path)
        for column, face in enumerate(steps.faces):
            speaks = np.repeat((path == column) | (second == column), STEP_FRAMES) & speech
            for span in spans_of(speaks, section.frames.start):
                start, end = retiming.sound_time(np.array(span)).tolist()
                offset = start - span[0] + delays.get(face, 0) / FRAME_RATE
                is_unsure = not face and _may_be_in_view(
                    timeline, section, steps, span, in_view or {}
                )
                pieces.append(Turn(start, end, face or None, offset, is_unsure))
    return joined_turns(sorted(pieces, key=lambda turn: turn.start))


def speaking_seconds(turns: Iterable[Turn]) -> dict[int, float]:
    """How long each face speaks."""
    seconds: dict[int, float] = defaultdict(float)
    for turn in turns:
        if turn.face is not None:
            seconds[turn.face] += turn.end - turn.start
    return seconds


def during(turns: Iterable[Turn], frames: int) -> Mask:
    """Which frames of the sound lie in some turns."""
    is_on = np.zeros(frames, bool)
    for turn in turns:
        is_on[round(turn.start * FRAME_RATE) : round(turn.end * FRAME_RATE)] = True
    return is_on


def overlap_nearby(overlap: Floats) -> Floats:
    """The highest chance of `overlap` through a second. It reaches over either voice's pauses."""
    usual = uniform_filter1d(overlap, FRAME_RATE + 1)
    return maximum_filter1d(usual, round(TURNS.overlap_seconds * FRAME_RATE) | 1)


def two_voices(overlap: Floats) -> Floats:
    """From 0 to 1 for each frame: two people talk at once."""
    return ramp(overlap_nearby(overlap), *TURNS.overlap_chance)


def _delay_prior() -> Floats:
    return np.where(_DELAYS, -TURNS.own_lag_cost - TURNS.own_lag_cost_a_frame * np.abs(_DELAYS), 0)


def _own_delays(timeline: Signals) -> dict[int, int]:
    """How many frames each face's lag is from the common one: in a call, each has its own."""
    odds: dict[int, Floats] = defaultdict(_delay_prior)
    for section in timeline.sections:
        ratios = timeline.evidence(section, _DELAYS)
        for column, face in enumerate(section.faces):
            odds[face] += turn_taking_odds(ratios[:, [column]])
    return {face: int(_DELAYS[its.argmax()]) for face, its in odds.items()}


def _steps(timeline: Signals, section: Section, delays: dict[int, int], both: Floats) -> _Steps:
    speech, together = (
        by_step(timeline.on_picture(chances, section.frames)) / STEP_FRAMES
        for chances in (timeline.prediction.speech, both)
    )
    seen, moving = timeline.seen(section), timeline.moving(section)
    prior = speech[:, None] * (TURNS.in_view_bonus * seen - TURNS.still_cost * (seen - moving))
    ratios = evidence(*timeline.agreement(section, _DELAYS), 1 - together[:, None, None] / 2)
    columns = np.array([_OWN_REACH + delays[face] for face in section.faces], int)
    scores = ratios[:, np.arange(len(columns)), columns] + prior
    if section.lips:
        # At its best lag alone, a face would match some of any speech by chance.
        in_view = logsumexp(turn_taking_odds(ratios) + _delay_prior()) - logsumexp(_delay_prior())
        scores -= TURNS.change_cost * (in_view < TURNS.denial_evidence)
    all_scores, all_moving = (np.pad(values, ((0, 0), (1, 0))) for values in (scores, moving))
    return _Steps([_NO_FACE, *section.faces], all_scores, speech, together, all_moving)


def _best_speakers(sections: list[_Steps]) -> list[Ints]:
    """For each section, each step's column."""
    totals: dict[int, float] = {}
    history = []  # for each step: the best face before it, and which faces take the turn from it
    for steps in sections:
        costs = np.interp(steps.speech, [0, 1], [TURNS.change_in_pause_cost, TURNS.change_cost])
        leader = max(totals, key=totals.__getitem__, default=_NO_FACE)
        best = totals.get(leader, 0.0)
        # Someone who has just come into view may have been speaking off screen.
        arriving = max(totals.get(_NO_FACE, 0.0), best - TURNS.change_in_pause_cost)
        is_new = np.array([face not in totals for face in steps.faces])
        total = np.array([totals.get(face, arriving) for face in steps.faces])
        choices = []
        for scores, cost in zip(steps.scores, costs, strict=True):
            choices.append((leader, is_new | (total < best - cost)))
            total = np.maximum(total, best - cost) + scores
            leader, best, is_new = steps.faces[total.argmax()], total.max(), np.zeros_like(is_new)
        totals = dict(zip(steps.faces, total.tolist(), strict=True))
        history.append(choices)
    face, paths = max(totals, key=totals.__getitem__), []
    for steps, choices in zip(sections[::-1], history[::-1], strict=True):
        path = []
        for leader, takes_over in reversed(choices):
            path.append(steps.faces.index(face))
            face = leader if takes_over[path[-1]] else face
        paths.append(np.array(path[::-1]))
    return paths[::-1]


def _second_speakers(steps: _Steps, path: Ints) -> Ints:
    """The column of another face that is heard at the same time, or -1."""
    window = round(TURNS.overlap_seconds * FRAME_RATE / STEP_FRAMES)
    local = uniform_filter1d(steps.scores, window, axis=0)
    local[uniform_filter1d(steps.moving, window // 3, axis=0) < 0.5] = -np.inf
    local[np.arange(len(path)), path] = -np.inf
    is_overlap = (steps.together > 0.5) & (local.max(axis=1) > TURNS.second_speaker_evidence)
    return np.where(is_overlap, local.argmax(axis=1), -1)


def _may_be_in_view(
    timeline: Signals, section: Section, steps: _Steps, span: tuple[float, float], in_view: Spans
) -> bool:
    """Whether a face in view hides its lips, or moves them and does not deny the speech."""
    first, stop = ((round(t * FRAME_RATE) - section.frames.start) / STEP_FRAMES for t in span)
    own = slice(int(first), math.ceil(stop))
    seen = dict(zip(section.faces, timeline.seen(section)[own].mean(axis=0), strict=True))
    for face, times in in_view.items():
        shown = sum(max(min(end, span[1]) - max(start, span[0]), 0) for start, end in times)
        if shown / (span[1] - span[0]) - seen.get(face, 0) > 1 / 3:
            return True
    moving = steps.moving[own].mean(axis=0)
    denies = steps.scores[own].mean(axis=0) < TURNS.off_screen_evidence * moving
    return bool(((moving > 1 / 3) & (~denies | (steps.together[own].mean() > 0.5))).any())


def spans_of(is_on: Mask, first_frame: int) -> Iterator[tuple[float, float]]:
    """The start and end of each run of frames, in seconds."""
    edges = (first_frame + np.flatnonzero(np.diff(is_on, prepend=False, append=False))) / FRAME_RATE
    return zip(edges[::2].tolist(), edges[1::2].tolist(), strict=True)


def joined_turns(pieces: list[Turn]) -> list[Turn]:
    """A speaker's pieces as one turn, across short pauses."""
    turns: list[Turn] = []
    latest: dict[int | None, int] = {}
    for piece in pieces:
        number = latest.get(piece.face)
        if number is not None and piece.start - turns[number].end < _LONGEST_PAUSE_SECONDS:
            earlier = turns[number]
            longer = max(earlier, piece, key=lambda turn: turn.end - turn.start)
            end = max(piece.end, earlier.end)
            turns[number] = replace(earlier, end=end, is_unsure=longer.is_unsure)
        else:
            latest[piece.face] = len(turns)
            turns.append(piece)
    return [
        replace(turn, start=round(max(turn.start, 0), 2), end=round(turn.end, 2))
        for turn in turns
        if turn.end - max(turn.start, 0) >= _SHORTEST_TURN_SECONDS
    ]
