"""Measures as z-scores within a speaker, so that speakers can be compared."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from enface.core.arrays import Mask
from enface.phonetics.frames import LEAST_TRUSTED, LipFrames
from enface.phonetics.tokens import Token


def z_scores(videos: Sequence[LipFrames], tokens: Sequence[Sequence[Token]]) -> list[LipFrames]:
    """One speaker's videos, in standard deviations from the mean of their trusted frames.

    Where there are intervals, only the frames in those count, so that pauses have no effect.
    """
    counted = np.concatenate([_counted(*pair) for pair in zip(videos, tokens, strict=True)])
    means, deviations = {}, {}
    for name in videos[0].lengths:
        values = np.concatenate([frames.lengths[name] for frames in videos])[counted]
        is_varied = len(values) > 1 and np.ptp(values) > 0
        means[name], deviations[name] = (
            (values.mean(), values.std(ddof=1)) if is_varied else (0, np.nan)
        )
    return [
        replace(
            frames,
            lengths={k: (v - means[k]) / deviations[k] for k, v in frames.lengths.items()},
            speeds={k: v / deviations[k] for k, v in frames.speeds.items()},
        )
        for frames in videos
    ]


def _counted(frames: LipFrames, tokens: Sequence[Token]) -> Mask:
    inside = np.full(len(frames.time), not tokens)
    halfway = (frames.time[1:] + frames.time[:-1]) / 2
    for first, last in np.searchsorted(halfway, [(token.start, token.end) for token in tokens]):
        inside[first : last + 1] = True
    return inside & (frames.confidence >= LEAST_TRUSTED)
