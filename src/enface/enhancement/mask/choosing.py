"""Separating voices by their sound, and choosing between them by the lips.

With lips that fit the sound exactly, the network parts two voices well. Real lips are noisy and
often a few frames off, and it then follows the wrong voice. So its first answers serve only as
proposals. Each is made whole by the lips that its own sound predicts, and the seen lips pick among
the resulting voices, over a few seconds and at the best lag.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import logsumexp, softmax

from enface.core.arrays import Floats, Ints, Mask
from enface.enhancement.mask.inference import slide
from enface.enhancement.mask.lip_check import evidence_by_lag, listen
from enface.enhancement.mask.network import FRAME_RATE, MaskNetwork
from enface.enhancement.mask.rules import REMOVAL
from enface.enhancement.spectrum import Spectrum, power_of
from enface.face.lips.features import VisualFeatures
from enface.face.voice.agreement import STEP_FRAMES

_REACH_FRAMES = 12


@dataclass(frozen=True)
class Choice:
    """The seen person's (frames, bins) `share` of the speech, and the `lag` of the sound."""

    share: Floats
    lag: int


@dataclass(frozen=True)
class _Voice:
    """A share of the speech, the lips that it predicts, and its (steps, lags) evidence."""

    share: Floats
    lips: Floats
    evidence: Floats


def choose_voice(
    network: MaskNetwork, spectrum: Spectrum, lips: Floats, seen: Mask, *, is_in_step: bool
) -> Choice:
    """For the network's bins of a spectrum. `is_in_step` spares the search for the lag."""
    power, everywhere = power_of(spectrum), np.ones(len(seen), bool)
    lags = np.arange(-_REACH_FRAMES, _REACH_FRAMES + 1)
    voices = []
    for lag in (0,) if is_in_step else REMOVAL.proposal_lags:
        speech, proposal, _ = slide(network, power, *delayed(lips, seen, lag), quick=True)
        own_lips = listen(spectrum * speech * proposal).lips[: len(seen)]
        speech, share, _ = slide(network, power, own_lips, everywhere, quick=True)
        for part in (share, 1 - share):
            heard = listen(spectrum * speech * part)
            evidence = evidence_by_lag(heard, lips, seen, lags)
            voices.append(_Voice(part, heard.lips[: len(seen)], evidence))

    lag, chances = weigh_voices(np.array([voice.evidence for voice in voices]), lags, len(seen))
    pooled = np.einsum("vt,vtb->tb", chances, [voice.share for voice in voices])
    predicted = np.einsum("vt,vtm->tm", chances, [voice.lips for voice in voices])
    lips, seen = delayed(lips, seen, lag)
    _, share, _ = slide(network, power, predicted + REMOVAL.seen_lips_weight * lips, seen)
    return Choice((pooled + share) / 2, lag)


def weigh_voices(evidence: Floats, lags: Ints, frames: int) -> tuple[int, Floats]:
    """From (voices, steps, lags) evidence: the lag, and each voice's chance in each frame."""
    width = REMOVAL.choice_seconds * FRAME_RATE / STEP_FRAMES

    def summed_around(values: Floats) -> Floats:
        return (
            gaussian_filter1d(values, width, axis=1, mode="constant") * width * np.sqrt(2 * np.pi)
        )

    nearby = summed_around(evidence)
    counted = summed_around(np.ones((1, evidence.shape[1], 1)))[0]
    totals = (logsumexp(nearby, axis=0) / counted).sum(axis=0)
    best = int(np.argmax(totals - 0.5 * (lags / REMOVAL.usual_lag_frames) ** 2))
    chances = softmax(nearby[..., best], axis=0).repeat(STEP_FRAMES, axis=1)[:, :frames]
    return int(lags[best]), chances.astype(np.float32)


def delayed(lips: Floats, seen: Mask, lag: int) -> tuple[Floats, Mask]:
    """Each frame's lips, for a sound that comes `lag` frames late."""
    seconds = np.arange(len(seen)) / FRAME_RATE
    return VisualFeatures(seconds, lips, seen).at(seconds - lag / FRAME_RATE)
