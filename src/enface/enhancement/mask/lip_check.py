"""Holding the sound against the lips, before the mask network and after it.

The network trusts the lips, so it must get them in step with the sound. And since it can still
take one voice for two, the lip predictor must hear two as well, and what it would remove is checked
against the lips.
"""

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d, uniform_filter1d

from enface.arrays import Floats, Mask, ramp
from enface.articulation.features import VisualFeatures
from enface.enhancement.mask.network import FRAME_RATE, STFT
from enface.enhancement.spectrum import Spectrum, first_bins
from enface.synchrony.agreement import heard_signal, lip_signals
from enface.synchrony.offset import find_offset
from enface.synchrony.predictor import Prediction, load_predictor
from enface.synchrony.timeline import Timeline

# Set on the real clips for choosing: the width of the check's Gaussian window, and the lead in
# agreement of the kept part over the removed one, from which removal starts and is complete.
_WINDOW_SECONDS = 1.0
_LEAD = (-0.05, 0.05)
# The same for the chance of two voices at once, through a second; it counts for a second around.
_OVERLAP = (0.2, 0.4)


def in_step(heard: Prediction, lips: Floats, seen: Mask) -> tuple[Floats, Mask]:
    """Each frame's lips, moved by the offset of the sound if one is found."""
    seconds = np.arange(len(seen)) / FRAME_RATE
    visual = VisualFeatures(seconds, lips, seen)
    directions = load_predictor().directions
    timeline = Timeline(heard, {1: visual}, directions, seconds=seconds[-1])
    synchrony, offsets = find_offset(timeline)
    if synchrony.verdict != "match":
        return lips, seen
    heard_from = [s.span[0] + offset for s, offset in zip(timeline.sections, offsets, strict=True)]
    section = np.searchsorted(np.maximum.accumulate(heard_from)[1:], seconds)
    return visual.at(seconds - offsets[section])


def two_voices(heard: Prediction, frames: int) -> Floats:
    """For each frame: 1 where a second voice is heard nearby, and 0 where there is only one."""
    second = round(FRAME_RATE)
    overlap = uniform_filter1d(heard.overlap[:frames], second + 1)
    return ramp(maximum_filter1d(overlap, 2 * second + 1), *_OVERLAP)


def removal_allowed(speech: Spectrum, share: Floats, lips: Floats, seen: Mask) -> Floats:
    """For each frame: 1 where the lips say `share` of the speech, 0 where they say the rest."""
    if not seen.any():
        return np.zeros(len(seen), np.float32)
    directions = load_predictor().directions
    shown = np.zeros((len(seen), directions.shape[1]), np.float32)
    visual = VisualFeatures(np.arange(len(seen)) / FRAME_RATE, lips, seen)
    for signal in lip_signals(1, visual, directions):
        shown[signal.first : signal.stop] = signal.values

    def agreement(part: Spectrum) -> Floats:
        products = (heard_signal(listen(part), directions)[: len(shown)] * shown).mean(axis=1)
        return gaussian_filter1d(products, _WINDOW_SECONDS * FRAME_RATE)

    return ramp(agreement(speech * share) - agreement(speech * (1 - share)), *_LEAD)


def listen(spectrum: Spectrum) -> Prediction:
    at_16_khz = first_bins(spectrum, STFT.hop + 1)
    return load_predictor().predict([STFT.synthesise(at_16_khz, len(spectrum) * STFT.hop)])
