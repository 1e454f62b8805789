"""Who gets which part of the speech. No sound goes to two people, and in doubt none is removed."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from enface.core.arrays import Floats, Mask
from enface.enhancement.enhancer import Claim, Hearing
from enface.enhancement.talkers import Talker

_FADE_FRAMES = 7
# Weights against that of someone who is known to speak. They settle what no one is sure to own.
_MAY_SPEAK, _IS_IN_VIEW, _SPOKE_NEARBY = 1e-2, 1e-4, 1e-6
_HARDLY, _NOTABLE_SHARE = 1e-12, 0.2
_LEAST_SUM = 0.5  # two people's shares are scaled up to all the speech if they add up to this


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


def own_portion(hearing: Hearing, face: int, removal: Removal) -> Portion:
    """All the speech, less what is surely another's and is to go."""
    frames = len(hearing.voices)
    if removal.noise_only:
        return Portion(np.ones((frames, 1)), np.zeros(frames, bool))
    claim = _claim(hearing, face)
    # Where one voice is heard and this person talks, all of it is theirs, whatever the lips do.
    to_part, to_mute = claim.turn * hearing.rival, removal.only_seen * (1 - claim.turn)
    gate = to_part * claim.sure + to_mute * claim.sure_of_turn
    is_unseen = claim.sure_of_turn < 0.5
    is_unsure = (to_part + to_mute - gate > 0.5) | (is_unseen & (hearing.rival > 0.5))
    return Portion(1 - _faded(gate)[:, None] * (1 - claim.share), is_unsure)


def everyone_s_portions(
    hearing: Hearing, talkers: Mapping[int, Talker], seconds: Floats
) -> dict[int, Portion]:
    """Shares that add up to 1 at most. What several might own goes to the likeliest."""
    portions = {face: own_portion(hearing, face, Removal(only_seen=True)) for face in talkers}
    claims = {face: _claim(hearing, face) for face in talkers}
    # Where two voices are heard, each talking person first gets the network's share.
    parted = {face: _faded(hearing.rival * own.turn)[:, None] for face, own in claims.items()}
    shares = {face: parted[face] * own.share for face, own in claims.items()}
    least = 1 - (1 - _LEAST_SUM) * np.clip(sum(parted.values()) - 1, 0, 1)
    scale = 1 / np.maximum(sum(shares.values()), least)
    left = 1 - scale * sum(shares.values())

    waits = np.array([talker.seconds_from_turn(seconds) for talker in talkers.values()])
    may_own, weights = {}, {}
    for number, (face, talker) in enumerate(talkers.items()):
        prior = (waits[number] == 0) + _MAY_SPEAK * claims[face].turn
        prior += _IS_IN_VIEW * talker.is_in_view(seconds)
        prior += _SPOKE_NEARBY * (waits.argmin(axis=0) == number)
        may_own[face] = np.maximum(portions[face].share - shares[face], 0)
        weights[face] = may_own[face] * (_faded(prior)[:, None] + _HARDLY) + _HARDLY**2
    given = np.minimum(sum(may_own.values()), left) / sum(weights.values())
    shares = {face: scale * share + given * weights[face] for face, share in shares.items()}
    return {
        face: Portion(share, portions[face].is_unsure & (share.mean(axis=1) > _NOTABLE_SHARE))
        for face, share in shares.items()
    }


def _claim(hearing: Hearing, face: int) -> Claim:
    nothing = np.zeros(len(hearing.voices), np.float32)
    return hearing.claims.get(face) or Claim(nothing[:, None], nothing, nothing, nothing)


def _faded(gate: Floats) -> Floats:
    return np.maximum(uniform_filter1d(gate.astype(float), _FADE_FRAMES), 0)
