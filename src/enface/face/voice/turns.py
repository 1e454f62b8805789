"""Who speaks when: the likeliest sequence of speakers, by Viterbi's algorithm."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.special import logsumexp

from enface.core.arrays import Floats, Ints, Mask
from enface.face.voice.agreement import STEP_FRAMES, by_step, turn_taking_odds
from enface.face.voice.rules import TURNS
from enface.face.voice.spectrum import FRAME_RATE
from enface.face.voice.timeline import Section, Timeline
from enface.media.retiming import Retiming

_NO_FACE = 0
_OWN_REACH = 15  # how many frames a face may be off the common offset
_DELAYS = np.arange(-_OWN_REACH, _OWN_REACH + 1)
_LONGEST_PAUSE_SECONDS, _SHORTEST_TURN_SECONDS = 0.5, 0.15


@dataclass(frozen=True)
class Turn:
    """Someone is heard from `start` to `end` of the sound, in seconds since the first frame.

    `face` is the number that the option `face` takes, or None for a voice from off screen. The
    lips move `offset` seconds earlier.
    """

    start: float
    end: float
    face: int | None
    offset: float = 0.0


@dataclass(frozen=True)
class _Steps:
    """One section. Column 0 of `scores` is off screen, and the others are `faces[1:]`."""

    faces: list[int]
    scores: Floats
    speech: Floats
    overlap: Floats


def find_turns(timeline: Timeline, retiming: Retiming) -> list[Turn]:
    """Everyone's turns in order, given the sound's course. Those of two at once overlap."""
    timeline = timeline.retimed(retiming)
    delays = _own_delays(timeline)
    sections = [_steps(timeline, section, delays) for section in timeline.sections]
    pieces = []
    for section, steps, path in zip(
        timeline.sections, sections, _best_speakers(sections), strict=True
    ):
        speech = timeline.on_picture(timeline.prediction.speech, section.frames) > 0.5
        second = _second_speakers(steps, path)
        for column, face in enumerate(steps.faces):
            speaks = np.repeat((path == column) | (second == column), STEP_FRAMES) & speech
            for span in _spans(speaks, section.frames.start):
                start, end = retiming.sound_time(np.array(span)).tolist()
                offset = start - span[0] + delays.get(face, 0) / FRAME_RATE
                pieces.append(Turn(start, end, face or None, offset))
    return _joined(sorted(pieces, key=lambda turn: turn.start))


def speaking_seconds(turns: Iterable[Turn]) -> dict[int, float]:
    """How long each face speaks."""
    seconds: dict[int, float] = defaultdict(float)
    for turn in turns:
        if turn.face is not None:
            seconds[turn.face] += turn.end - turn.start
    return seconds


def _delay_prior() -> Floats:
    return np.where(_DELAYS, -TURNS.own_lag_cost - TURNS.own_lag_cost_a_frame * np.abs(_DELAYS), 0)


def _own_delays(timeline: Timeline) -> dict[int, int]:
    """How many frames each face's lag is from the common one: in a call, each has its own."""
    odds: dict[int, Floats] = defaultdict(_delay_prior)
    for section in timeline.sections:
        evidence = timeline.evidence(section, _DELAYS)
        for column, face in enumerate(section.faces):
            odds[face] += turn_taking_odds(evidence[:, [column]])
    return {face: int(_DELAYS[its.argmax()]) for face, its in odds.items()}


def _steps(timeline: Timeline, section: Section, delays: dict[int, int]) -> _Steps:
    speech, overlap = (
        by_step(timeline.on_picture(chances, section.frames)) / STEP_FRAMES
        for chances in (timeline.prediction.speech, timeline.prediction.overlap)
    )
    prior = TURNS.in_view_bonus * speech[:, None] * timeline.seen(section)
    evidence = timeline.evidence(section, _DELAYS)
    columns = np.array([_OWN_REACH + delays[face] for face in section.faces], int)
    scores = evidence[:, np.arange(len(columns)), columns] + prior
    if section.lips:
        # At its best lag alone, a face would match some of any speech by chance.
        in_view = logsumexp(turn_taking_odds(evidence) + _delay_prior()) - logsumexp(_delay_prior())
        scores -= TURNS.change_cost * (in_view < TURNS.denial_evidence)
    return _Steps([_NO_FACE, *section.faces], np.pad(scores, ((0, 0), (1, 0))), speech, overlap)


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
    local[:, 0] = local[np.arange(len(path)), path] = -np.inf
    is_overlap = uniform_filter1d(steps.overlap, window) > TURNS.overlap_chance
    return np.where(is_overlap & (local.max(axis=1) > 0), local.argmax(axis=1), -1)


def _spans(is_on: Mask, first_frame: int) -> Iterator[tuple[float, float]]:
    edges = (first_frame + np.flatnonzero(np.diff(is_on, prepend=False, append=False))) / FRAME_RATE
    return zip(edges[::2].tolist(), edges[1::2].tolist(), strict=True)


def _joined(pieces: list[Turn]) -> list[Turn]:
    """A speaker's pieces as one turn, across short pauses."""
    turns: list[Turn] = []
    latest: dict[int | None, int] = {}
    for piece in pieces:
        number = latest.get(piece.face)
        if number is not None and piece.start - turns[number].end < _LONGEST_PAUSE_SECONDS:
            turns[number] = replace(turns[number], end=max(piece.end, turns[number].end))
        else:
            latest[piece.face] = len(turns)
            turns.append(piece)
    return [
        replace(turn, start=round(max(turn.start, 0), 2), end=round(turn.end, 2))
        for turn in turns
        if turn.end - max(turn.start, 0) >= _SHORTEST_TURN_SECONDS
    ]
