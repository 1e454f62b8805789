"""Separating strangers' voices by their sound, and choosing between them by the lips.

With lips that fit the sound exactly, the network parts two voices well. Real lips are noisy and
often a few frames off, and it then follows the wrong voice. So its first answers serve only as
proposals. Each is made whole by the lips that its own sound predicts, and the seen lips pick among
the resulting voices, over a few seconds and at any lag.
"""

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d, uniform_filter1d
from scipy.special import logsumexp, softmax

from enface.core.arrays import Floats, Mask, ramp
from enface.enhancement.enhancer import Lips, Separated
from enface.enhancement.mask.inference import Answer, slide
from enface.enhancement.mask.network import BINS, FRAME_RATE, STFT, MaskNetwork
from enface.enhancement.mask.rules import REMOVAL
from enface.enhancement.spectrum import Spectrum, first_bins, power_of
from enface.face.lips.features import VisualFeatures
from enface.timeline.activity import overlapped_speech
from enface.timeline.sync.agreement import (
    STEP_FRAMES,
    agreement,
    evidence,
    heard_signal,
    lip_signals,
)
from enface.timeline.sync.predictor import Prediction, load_predictor

LAGS = np.arange(-12, 13)
_USUAL_LAG_FRAMES = 4.5
_NEARBY_SECONDS = 2.0  # reaches over either voice's pauses


def choose_voice(network: MaskNetwork, spectrum: Spectrum, lips: Lips, first: Answer) -> Separated:
    """Separate the voice that these lips say.

    `spectrum` has the network's bins only, and `first` is the network's output for the lips as they
    are, without any shift in time.
    """
    power, speech, frames = power_of(spectrum), spectrum * first.voices, len(spectrum)
    proposals, shares = [], []
    for lag in REMOVAL.proposal_lags:
        proposal = slide(network, power, *delayed(lips, lag), quick=True) if lag else first
        own_lips = listen(speech * proposal.share).lips[:frames]
        share = slide(network, power, own_lips, np.ones(frames, bool), quick=True).share
        proposals.append(proposal)
        shares += [share, 1 - share]
    chances, best, lag_chances = weigh_voices(
        np.array([_evidence(speech * s, lips) for s in shares]), frames
    )
    chosen = np.einsum("vt,vtb->tb", chances, shares)
    nearest = np.abs(LAGS[:, None] - REMOVAL.proposal_lags).argmin(axis=1)
    weights = np.bincount(nearest, lag_chances)
    proposed = np.tensordot(weights, [proposal.share for proposal in proposals], 1)

    def product(one: Floats, other: Floats) -> Floats:
        weighed = (np.abs(speech) * (one - 0.5) * (other - 0.5)).sum(axis=1)
        return gaussian_filter1d(weighed, REMOVAL.choice_seconds * FRAME_RATE) + 1e-12

    sizes = np.sqrt(product(chosen, chosen) * product(proposed, proposed))
    agreed = ramp(product(chosen, proposed) / sizes, *REMOVAL.consensus)
    share = chosen + REMOVAL.proposal_weight * (proposed - chosen)
    mismatch = proposals[weights.argmax()].mismatch
    belongs = 1 - ramp(mismatch, *REMOVAL.mismatch_chance)
    return Separated(share, agreed * belongs * ramp(best, *REMOVAL.chosen_evidence))


def separable_overlap(network: MaskNetwork, spectrum: Spectrum, suspected: Floats) -> Floats:
    """For each frame: 1 where a second voice is heard nearby, and 0 where there is only one.

    The timeline's overlap misses a rival that is far quieter. So it also counts where the mask
    network has `suspected` one, and the lip predictor hears a little overlap.
    """
    whole, frames = listen(spectrum), len(spectrum)
    around = round(_NEARBY_SECONDS * FRAME_RATE) | 1
    faint = maximum_filter1d(uniform_filter1d(whole.overlap, FRAME_RATE + 1), around)[:frames]
    clear = maximum_filter1d(overlapped_speech(whole), around)[:frames]
    overlap = np.maximum(suspected * ramp(faint, *REMOVAL.least_overlap_chance), clear)
    if not overlap.any():
        return overlap
    return overlap * _unexplained(network, power_of(first_bins(spectrum, BINS)), whole)


def _unexplained(network: MaskNetwork, power: Floats, whole: Prediction) -> Floats:
    """From 0 to 1, whether the speech holds more than one voice in each frame.

    The network is given the lips that the `whole` sound predicts. Those explain all of a single
    voice, so it finds something to remove only if there are two.
    """
    frames = len(power)
    answer = slide(network, power, whole.lips[:frames], np.ones(frames, bool), quick=True)
    speech = power * answer.voices**2
    left, total = (
        gaussian_filter1d(part.sum(axis=1), REMOVAL.choice_seconds * FRAME_RATE) + 1e-20
        for part in (speech * (1 - answer.share) ** 2, speech)
    )
    return ramp(10 * np.log10(left / total), *REMOVAL.unexplained_db)


def weigh_voices(steps: Floats, frames: int) -> tuple[Floats, Floats, Floats]:
    """Choose among candidate voices by their evidence, of shape (voices, steps, `LAGS`).

    Returns each voice's probability in each frame, the evidence for the best voice in each frame,
    and each lag's probability.
    """
    width = REMOVAL.choice_seconds * FRAME_RATE / STEP_FRAMES

    def summed_around(values: Floats) -> Floats:
        return (
            gaussian_filter1d(values, width, axis=1, mode="constant") * width * np.sqrt(2 * np.pi)
        )

    nearby = summed_around(steps)
    counted = summed_around(np.ones((1, steps.shape[1], 1)))[0]
    totals = (logsumexp(nearby, axis=0) / counted).sum(axis=0)
    lag_chances = softmax(totals - 0.5 * (LAGS / _USUAL_LAG_FRAMES) ** 2)
    chances, best = (
        (by_lag @ lag_chances).repeat(STEP_FRAMES, axis=-1)[..., :frames].astype(np.float32)
        for by_lag in (softmax(nearby, axis=0), nearby.max(axis=0))
    )
    return chances, best, lag_chances


def delayed(lips: Lips, lag: int) -> tuple[Floats, Mask]:
    """Each frame's lips, for a sound that comes `lag` frames late."""
    visual = _on_frames(lips)
    return visual.at(visual.time - lag / FRAME_RATE)


def listen(spectrum: Spectrum) -> Prediction:
    at_16_khz = first_bins(spectrum, STFT.hop + 1)
    return load_predictor().predict([STFT.synthesise(at_16_khz, len(spectrum) * STFT.hop)])


def _evidence(voice: Spectrum, lips: Lips) -> Floats:
    """The evidence that the lips say this voice, of shape (steps, lags)."""
    directions, steps = load_predictor().directions, -(-len(voice) // STEP_FRAMES)
    sound, frames = heard_signal(listen(voice), directions), range(steps * STEP_FRAMES)
    total = np.zeros((steps, len(LAGS)))
    for signal in lip_signals(1, _on_frames(lips), directions):
        total += evidence(*agreement(sound, signal, frames, LAGS))
    return total


def _on_frames(lips: Lips) -> VisualFeatures:
    return VisualFeatures(np.arange(len(lips.seen)) / FRAME_RATE, *lips)
