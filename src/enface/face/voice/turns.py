"""Who speaks when: the likeliest sequence of speakers, by Viterbi's algorithm.

The constants were set on the real clips for choosing, put side by side.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.special import logsumexp

from enface.core.arrays import Floats, Ints, Mask
from enface.face.voice.agreement import STEP_FRAMES, by_step
from enface.face.voice.offset import MAX_OFFSET, Synchrony, find_offset, turn_taking_odds
from enface.face.voice.spectrum import FRAME_RATE
from enface.face.voice.timeline import Timeline

_NO_FACE = 0
# In nats: a change of speaker amid speech, and in a pause.
_CHANGE_COST, _CHANGE_COST_IN_PAUSE = 4.0, 2.0
# For each step of speech: who is in view is likelier to speak than someone off screen.
_IN_VIEW_BONUS, _UNSEEN_COST = 0.1, 0.15
# A face may be so many frames off the common lag, at these costs.
_OWN_REACH, _OWN_COST, _OWN_COST_A_FRAME = 15, 0.3, 0.1
_DELAYS = np.arange(-_OWN_REACH, _OWN_REACH + 1)
_DELAY_PRIOR = np.where(_DELAYS == 0, 0, -_OWN_COST - _OWN_COST_A_FRAME * np.abs(_DELAYS))
# With log odds below this for a speaker in view, all of a section's speech is from off screen.
_DENIAL = -1.0
_LONGEST_PAUSE_SECONDS, _SHORTEST_TURN_SECONDS = 0.5, 0.15
# A second speaker needs, over this many steps, a second voice and this much evidence a step.
_OVERLAP_STEPS, _OVERLAP_CHANCE, _SECOND_EVIDENCE = 15, 0.5, 0.0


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


def offset_and_turns(
    timeline: Timeline, max_offset: float = MAX_OFFSET
) -> tuple[Synchrony, list[Turn]]:
    """Whether the lips match the sound, and everyone's turns. Only a match shifts the sound."""
    synchrony, offsets = find_offset(timeline, max_offset)
    return synchrony, find_turns(timeline, offsets * (synchrony.verdict == "match"))


def find_turns(timeline: Timeline, offsets: Floats) -> list[Turn]:
    """Everyone's turns in order, given each section's offset. Those of two at once overlap."""
    lags = np.round(offsets * FRAME_RATE).astype(int).tolist()
    delays = _own_delays(timeline, lags)
    sections = [_steps(timeline, number, lag, delays) for number, lag in enumerate(lags)]
    pieces = []
    for section, steps, path, lag, offset in zip(
        timeline.sections, sections, _best_speakers(sections), lags, offsets.tolist(), strict=True
    ):
        speech = timeline.on_picture(timeline.prediction.speech, section.frames, lag) > 0.5
        second = _second_speakers(steps, path)
        for column, face in enumerate(steps.faces):
            speaks = np.repeat((path == column) | (second == column), STEP_FRAMES) & speech
            own = offset + delays.get(face, 0) / FRAME_RATE
            pieces += [
                Turn(start + lag / FRAME_RATE, end + lag / FRAME_RATE, face or None, own)
                for start, end in _spans(speaks, section.frames.start)
            ]
    return _joined(sorted(pieces, key=lambda turn: turn.start))


def _own_delays(timeline: Timeline, lags: list[int]) -> dict[int, int]:
    """How many frames each face's lag is from the common one: in a call, each has its own."""
    odds: dict[int, Floats] = {}
    for section, lag in zip(timeline.sections, lags, strict=True):
        evidence = timeline.evidence(section, lag + _DELAYS)
        for column, face in enumerate(section.faces):
            odds[face] = odds.get(face, _DELAY_PRIOR) + turn_taking_odds(evidence[:, [column]])
    return {face: int(_DELAYS[its.argmax()]) for face, its in odds.items()}


def _steps(timeline: Timeline, number: int, lag: int, delays: dict[int, int]) -> _Steps:
    section, heard = timeline.sections[number], timeline.prediction
    speech, overlap = (
        by_step(timeline.on_picture(chances, section.frames, lag)) / STEP_FRAMES
        for chances in (heard.speech, heard.overlap)
    )
    seen = timeline.seen(section)
    prior = speech[:, None] * (_IN_VIEW_BONUS * seen - _UNSEEN_COST * (1 - seen))
    evidence = timeline.evidence(section, lag + _DELAYS)
    columns = np.array([_OWN_REACH + delays[face] for face in section.faces], int)
    scores = evidence[:, np.arange(len(columns)), columns] + prior
    if section.lips:
        # At its best lag alone, a face would match some of any speech by chance.
        in_view = logsumexp(turn_taking_odds(evidence) + _DELAY_PRIOR) - logsumexp(_DELAY_PRIOR)
        scores -= _CHANGE_COST * (in_view < _DENIAL)
    return _Steps([_NO_FACE, *section.faces], np.pad(scores, ((0, 0), (1, 0))), speech, overlap)


def _best_speakers(sections: list[_Steps]) -> list[Ints]:
    """For each section, each step's column."""
    totals: dict[int, float] = {}
    history = []  # for each step: the best face before it, and which faces take the turn from it
    for steps in sections:
        costs = _CHANGE_COST_IN_PAUSE + (_CHANGE_COST - _CHANGE_COST_IN_PAUSE) * steps.speech
        leader = max(totals, key=totals.__getitem__, default=_NO_FACE)
        best = totals.get(leader, 0.0)
        # Someone who has just come into view may have been speaking off screen.
        arriving = max(totals.get(_NO_FACE, 0.0), best - _CHANGE_COST_IN_PAUSE)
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
    local = uniform_filter1d(steps.scores, _OVERLAP_STEPS, axis=0)
    local[:, 0] = local[np.arange(len(path)), path] = -np.inf
    is_overlap = uniform_filter1d(steps.overlap, _OVERLAP_STEPS) > _OVERLAP_CHANCE
    return np.where(is_overlap & (local.max(axis=1) > _SECOND_EVIDENCE), local.argmax(axis=1), -1)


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
