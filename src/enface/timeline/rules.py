"""The tuned values of telling who speaks. Evidence and costs are in nats."""

from dataclasses import dataclass


@dataclass(frozen=True)
class VoiceRules:
    """Whether two stretches of speech have one voice."""

    window_seconds: float = 0.55
    """How much speech says as much of a voice as one independent window."""
    drift_in_recording: float = 0.04
    """How much a voice varies within a recording, as a share of the variance among speakers."""
    drift_between: float = 0.1
    """How much it varies from one recording to another, in the same unit."""
    odds_scale: float = 0.33
    """The factor that calibrates the model's log odds, which are too sure."""


VOICES = VoiceRules()
