"""Holding the sound against the lips, before the mask network and after it.

The network trusts the lips, so it must get them in step with the sound. And since it can still
take one voice for two, a second test must hear two as well, and what it would remove is checked
against the lips.
"""

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d, uniform_filter1d
from scipy.special import logsumexp

from enface.core.arrays import Floats, Ints, Mask, ramp
from enface.enhancement.mask.inference import slide
from enface.enhancement.mask.network import FRAME_RATE, STFT, MaskNetwork
from enface.enhancement.mask.rules import REMOVAL
from enface.enhancement.spectrum import Spectrum, first_bins
from enface.face.lips.features import VisualFeatures
from enface.face.voice.agreement import (
    STEP_FRAMES,
    agreement,
    evidence,
    heard_signal,
    lip_signals,
    peak_seconds,
)
from enface.face.voice.offset import lag_prior, near_evidence
from enface.face.voice.predictor import Prediction, load_predictor
from enface.face.voice.rules import MATCH
from enface.face.voice.timeline import Timeline


def in_step(heard: Prediction, lips: Floats, seen: Mask) -> tuple[Floats, Mask, bool]:
    """Each frame's lips, moved by the sound's offset if one is found, and whether that is sure."""
    seconds = np.arange(len(seen)) / FRAME_RATE
    visual = VisualFeatures(seconds, lips, seen)
    timeline = Timeline(heard, {1: visual}, load_predictor().directions, seconds=seconds[-1])
    lags, curve = near_evidence(timeline)
    # A mixture says little about its offset, so it helps to know that most are small.
    posterior = curve + lag_prior(lags, MATCH.in_sync_share)
    if (odds := logsumexp(posterior)) < MATCH.match_evidence:
        return lips, seen, False
    return *visual.at(seconds - peak_seconds(posterior, lags)), bool(
        odds >= REMOVAL.sure_offset_evidence
    )


def two_voices(network: MaskNetwork, power: Floats, heard: Prediction) -> Floats:
    """For each frame: 1 where a second voice is heard nearby, and 0 where there is only one.

    The network gets the lips that the whole sound predicts. They explain all of a lone voice, so
    it then finds nothing to remove. No lips explain two voices.
    """
    frames = len(power)
    voices, share, _ = slide(network, power, heard.lips[:frames], np.ones(frames, bool), quick=True)
    speech = power * voices**2
    unexplained, whole = (
        gaussian_filter1d(part.sum(axis=1), REMOVAL.window_seconds * FRAME_RATE) + 1e-20
        for part in (speech * (1 - share) ** 2, speech)
    )
    return ramp(10 * np.log10(unexplained / whole), *REMOVAL.unexplained_db)


def removal_allowed(
    heard: Prediction, speech: Spectrum, share: Floats, lips: Floats, seen: Mask
) -> Floats:
    """For each frame: 1 where the lips say `share` of the speech, 0 where they say the rest.

    A hummed consonant can pass for a second voice. So either two voices must be `heard` at once
    nearby, or the lips must agree better with what is kept than with the whole.
    """

    def agreeing(part: Spectrum) -> Floats:
        steps = evidence_by_lag(listen(part), lips, seen, np.array([0]))[:, 0]
        frames = steps.repeat(STEP_FRAMES)[: len(seen)]
        return gaussian_filter1d(frames, REMOVAL.window_seconds * FRAME_RATE)

    kept, rest, whole = (agreeing(speech * part) for part in (share, 1 - share, 1))
    overlap = uniform_filter1d(heard.overlap[: len(seen)], FRAME_RATE + 1)
    at_once = ramp(maximum_filter1d(overlap, 2 * FRAME_RATE + 1), *REMOVAL.overlap_chance)
    return ramp(kept - rest, *REMOVAL.lead_over_removed) * np.maximum(
        at_once, ramp(kept - whole, *REMOVAL.lead_over_whole)
    )


def evidence_by_lag(heard: Prediction, lips: Floats, seen: Mask, lags: Ints) -> Floats:
    """(steps, lags): the evidence that the lips say what is heard."""
    directions = load_predictor().directions
    steps = -(-len(seen) // STEP_FRAMES)
    sound, frames = heard_signal(heard, directions), range(steps * STEP_FRAMES)
    visual = VisualFeatures(np.arange(len(seen)) / FRAME_RATE, lips, seen)
    total = np.zeros((steps, len(lags)))
    for signal in lip_signals(1, visual, directions):
        total += evidence(*agreement(sound, signal, frames, lags))
    return total


def listen(spectrum: Spectrum) -> Prediction:
    at_16_khz = first_bins(spectrum, STFT.hop + 1)
    return load_predictor().predict([STFT.synthesise(at_16_khz, len(spectrum) * STFT.hop)])
