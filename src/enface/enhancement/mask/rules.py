"""The tuned values of removing another voice."""

from dataclasses import dataclass

from enface.core.rules import ALWAYS, NEVER, switchable


@dataclass(frozen=True)
class RemovalRules:
    """Each pair is where a test starts to pass, and where it passes fully. Evidence is in nats.

    `scripts/tune.py removal` scores these on validation clips, alone and mixed with each other.
    """

    second_voice_chance: tuple[float, float] = switchable((0.2, 0.45), off=ALWAYS)
    """The network's probability of a second voice."""
    least_overlap_chance: tuple[float, float] = switchable((0.05, 0.15), off=ALWAYS)
    """The lip predictor must hear some overlap too, or a hummed consonant passes for a voice."""
    unexplained_db: tuple[float, float] = switchable((-25.0, -19.0), off=ALWAYS)
    """The part of the speech that its own predicted lips leave unexplained."""
    mismatch_chance: tuple[float, float] = switchable((0.3, 0.6), off=NEVER)
    """The network's probability that the picture belongs to other sound, which forbids removal."""
    proposal_lags: tuple[int, ...] = switchable((0, -5, 5), off=(0,))
    """In frames: the lags at which the network proposes voices."""
    choice_seconds: float = 1.0
    """The width of the Gaussian window in which the lips choose among the proposed voices."""
    proposal_weight: float = switchable(0.3, off=0.0)
    """The weight of the proposal at the likeliest lag, against the chosen voice."""
    chosen_evidence: tuple[float, float] = switchable((1.0, 2.0), off=ALWAYS)
    """The lips' evidence for the chosen voice in that window."""
    consensus: tuple[float, float] = switchable((0.0, 0.4), off=ALWAYS)
    """The correlation of the chosen voice with that proposal."""


REMOVAL = RemovalRules()
