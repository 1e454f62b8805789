"""The tuned values of noticing a covered mouth."""

from dataclasses import dataclass

from enface.core.rules import switchable


@dataclass(frozen=True)
class CoverRules:
    """`scripts/tune.py covers` scores these on validation clips, bare and under painted covers."""

    doubted_log_odds: tuple[float, float] = (2.0, -0.5)
    """The cover model's log odds at which trust is gone, and whole."""
    window_seconds: float = switchable(0.2, off=0.0)
    """The log odds are averaged over half of this on each side, since no single frame is sure."""


COVERS = CoverRules()
