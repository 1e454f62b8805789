"""The tuned values of matching lips to sound. Evidence and costs are in nats."""

import math
from dataclasses import dataclass

from enface.core.rules import switchable


@dataclass(frozen=True)
class MatchRules:
    """Whether lips say a sound. `scripts/tune.py match` scores these on the validation set."""

    slow_seconds: float = 0.12
    """What changes more slowly than a Gaussian of this width is the face's, not a syllable's."""
    correlations: tuple[float, ...] = (0.59, 0.43, 0.26)
    """Of real lips with predicted ones, in the predictor's first directions."""
    redundancy: float = 3.6
    """How many neighbouring frames and directions say what one independent number would."""
    local_share: float = switchable(0.75, off=0.0)
    """How far lively and sparing moments are evened out, so that a laugh cannot rule."""
    around_speech_seconds: float = switchable(0.18, off=0.0)
    """The window in which speech counts as heard: lips start to move before the voice."""
    moving_swing: tuple[float, float] = (0.08, 0.2)
    """The quick swing of the lips' gap, in units of 2.5 mm, from still to speaking."""
    weak_share: float = switchable(0.15, off=0.0)
    """The share of real clips that agree only half as well, as under a second voice."""
    in_sync_share: float = switchable(0.8, off=0.0)
    """The share of clips that are nearly in sync. It helps a verdict on very little speech."""
    in_sync_seconds: float = 0.07
    """The standard deviation of their offsets."""
    little_speech_seconds: tuple[float, float] = (2.0, 3.0)
    """Between these amounts of speech that help fades out, so that any offset is as likely."""
    match_evidence: float = 1.1
    """The least evidence for `match`."""
    mismatch_evidence: float = -0.4
    """The most evidence for `mismatch`."""
    least_speech_seconds: float = 0.6
    """Speech with lips in view that any verdict needs."""
    least_speech_to_deny_seconds: float = 1.2
    """Speech with lips in view that `mismatch` needs."""


@dataclass(frozen=True)
class TracingRules:
    """Far, drifting and jumping offsets. `scripts/tune.py tracing` scores these."""

    far_cost: float = switchable(3.0, off=0.0)
    """Of any offset past the near ones. Twice the log of its distance comes on top."""
    drift_cost: float = switchable(6.0, off=0.0)
    """Of any drift."""
    creep_cost: float = 1.0
    """Of one frame's change between blocks, while the drift is known only roughly."""
    jump_cost: float = switchable(11.0, off=0.0)
    """Of a jump within a shot."""
    jump_at_cut_cost: float = switchable(7.0, off=11.0)
    """Of a jump where the picture is cut. Without it, a short edit with a late shot is a drift."""
    change_margin: float = switchable(3.0, off=0.0)
    """The lead in evidence over a steady offset that a changing one needs."""
    least_change_seconds: float = 0.08
    """An offset that varies by less is steady."""
    steady_margin: float = switchable(1.0, off=-math.inf)
    """The lead in evidence that one offset needs over two, for a recording to be called steady."""
    least_part_seconds: float = 0.7
    """The speech that a part needs, to be tested for an offset of its own."""
    cut_in_speech_cost: float = switchable(5.0, off=0.0)
    """Of cutting the sound amid speech and not in a pause."""
    lost_speech_cost: float = switchable(10.0, off=0.0)
    """Of each second of speech that is cut out."""


MATCH = MatchRules()
TRACING = TracingRules()
