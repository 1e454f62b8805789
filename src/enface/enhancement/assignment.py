"""Who gets which part of the speech. No sound goes to two people, and in doubt none is removed.

A lone voice belongs to whomever the timeline names. Where two voices are heard, the separation
refines that, and this is the only place where it does.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d, uniform_filter1d

from enface.core.arrays import Floats, Mask, ramp
from enface.enhancement.enhancer import Hearing, Separated
from enface.enhancement.talkers import Activity
from enface.timeline.rules import OWNERS

_FADE_FRAMES = 7
_OWN_MARGIN_FRAMES = 15  # around a person's speech, nothing is muted
_TURN_FRAMES = 55  # this near to their speech, a person counts as talking
# This near to a person's speech, nothing is muted while their lips move. A single word is too short
# to recognize a voice by.
_MOVING_MARGIN_FRAMES = 75
_SURELY_SILENT_CHANCE = 0.05
_LEAST_SUM = 0.5  # two people's shares are scaled up to all the speech if they add up to this
_NOTABLE_SHARE = 0.2


@dataclass(frozen=True)
class Removal:
    """How much is taken out, as the options of `enhance` say."""

    strength: float = 1.0
    noise_only: bool = False
    only_seen: bool = False


class Portion(NamedTuple):
    """A person's (frames, bins) `share` of the speech, and the frames in which it `is_unsure`."""

    share: Floats
    is_unsure: Mask


def own_portion(hearing: Hearing, face: int, activity: Activity, removal: Removal) -> Portion:
    """One person's share: all of the speech, except for what is surely another's and is to go."""
    frames = len(hearing.voices)
    if removal.noise_only:
        return Portion(np.ones((frames, 1)), np.zeros(frames, bool))
    own = _separated(hearing, face)
    talks = _talks_in_overlap(own, activity)
    # While they only listen, others who talk at once stay as they are.
    to_separate = hearing.overlap * (1.0 if removal.only_seen else talks)
    separated = _faded(to_separate * np.where(talks > 0.5, own.sure, _is_known(own, activity)))
    share = 1 - separated[:, None] * (1 - talks[:, None] * own.share)
    is_unsure = to_separate - separated > 0.5
    if removal.only_seen:
        silent = (1 - hearing.overlap) * _surely_silent(activity)
        share = share * (1 - _faded(silent))[:, None]
        is_unsure |= (1 - hearing.overlap) * (1 - _nearby(activity.is_main)) - silent > 0.5
    return Portion(share, is_unsure | ((hearing.overlap > 0.5) & (_is_known(own, activity) < 0.5)))


def all_portions(hearing: Hearing, activities: Mapping[int, Activity]) -> dict[int, Portion]:
    """Shares that add up to 1 at most. Speech that cannot be told apart goes to the likeliest."""
    frames = len(hearing.voices)
    separated = {face: _separated(hearing, face) for face in activities}
    # A learned voice's share is right also while that person is silent.
    talks = {
        face: _talks_in_overlap(own, activities[face]) if own.talking is None else np.ones(frames)
        for face, own in separated.items()
    }
    shares = {face: _faded(talks[face])[:, None] * own.share for face, own in separated.items()}
    by_lips = [talks[face] for face, own in separated.items() if own.talking is None]
    # If two seen people talk, their shares are scaled up to cover all of the speech. If only one
    # does, what that share leaves over belongs to someone unseen.
    least = 1 - (1 - _LEAST_SUM) * np.clip(sum(by_lips, np.zeros(frames)) - 1, 0, 1)
    total = np.maximum(sum(shares.values()), least[:, None])
    anyone = np.minimum(
        sum(talks[face] * (own.share > 0).any(1) for face, own in separated.items()), 1
    )
    overlap = _faded(hearing.overlap * anyone)[:, None]
    portions = {}
    for face, activity in activities.items():
        share = overlap * shares[face] / total + (1 - overlap) * _faded(activity.is_main)[:, None]
        doubt = np.where(hearing.overlap > 0.5, 1 - separated[face].sure, 1 - activity.may_speak)
        portions[face] = Portion(share, (doubt > 0.5) & (share.mean(axis=1) > _NOTABLE_SHARE))
    return portions


def _talks_in_overlap(own: Separated, activity: Activity) -> Floats:
    """Whether a person talks near each frame of overlapped speech.

    Lips match a mixture of voices poorly, so this goes by whether they move at all, or by the
    person's learned voice.
    """
    if own.talking is not None:
        return _nearby(1.0 * (own.talking > 0.5), _TURN_FRAMES)
    moving = uniform_filter1d(activity.moving, _OWN_MARGIN_FRAMES)
    talks = np.maximum(moving, activity.may_speak * (1 - activity.seen)) > 0.5
    return _nearby(1.0 * talks, _TURN_FRAMES)


def _is_known(own: Separated, activity: Activity) -> Floats:
    """Whether anything tells if they talk in an overlap: their lips, or their learned voice."""
    seen = minimum_filter1d(_nearby(activity.seen), 2 * _OWN_MARGIN_FRAMES + 1)  # through a blink
    return seen if own.talking is None else own.sure


def _surely_silent(activity: Activity) -> Floats:
    """How sure it is that a person is silent in each frame.

    Lips that move but do not match the sound are no proof of silence, because the picture may not
    belong to this sound.
    """
    can_tell = np.maximum(activity.has_voice, activity.seen - _nearby(activity.moving))
    at_edge = _nearby(activity.moving) * _nearby(activity.may_speak, _MOVING_MARGIN_FRAMES)
    may_speak = np.maximum(_nearby(activity.may_speak), at_edge)
    return can_tell * ramp(may_speak, OWNERS.unsure_chance, _SURELY_SILENT_CHANCE)


def _separated(hearing: Hearing, face: int) -> Separated:
    nothing = np.zeros(len(hearing.voices), np.float32)
    return hearing.separated.get(face) or Separated(nothing[:, None], nothing)


def _nearby(values: Floats, frames: int = _OWN_MARGIN_FRAMES) -> Floats:
    return maximum_filter1d(values, 2 * frames + 1)


def _faded(gate: Floats) -> Floats:
    return np.maximum(uniform_filter1d(gate.astype(float), _FADE_FRAMES), 0)
