"""The tuned values of telling who speaks. Evidence and costs are in nats.

`benchmarks/diarization.py --set NAME=VALUE` scores another value on the validation set.
"""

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
    shared_in_recording: float = 0.7
    """The share of that variance which the speakers of one recording have in common: its room."""
    odds_scale: float = 0.33
    """The factor that calibrates the model's log odds, which are too sure."""
    step_scale: float = 0.33
    """The same factor for a single step's embedding."""
    overlapped_weight: float = 0.4
    """Of an embedding under other voices. It still tells the louder one, as over babble."""
    merge_odds: float = 1.5
    """The prior log odds that two stretches of a recording have one speaker."""


@dataclass(frozen=True)
class LipRules:
    """What one face track says about the sound."""

    still_cost_a_second: float = 3.0
    """Of speech that is given to lips which do not move."""
    in_sync_share: float = 0.7
    """The share of shots that are nearly in sync."""
    shared_offset_share: float = 0.8
    """The share of tracks whose offset is near that of the rest of the recording."""
    offset_spread_seconds: float = 0.06
    """How near, as a standard deviation."""


@dataclass(frozen=True)
class OwnerRules:
    """Which face a voice belongs to."""

    in_view_odds: float = 0.5
    """The prior log odds that a voice is that of a face whose lips are seen while it is heard."""
    out_of_view_odds: float = -3.0
    """The same for a face whose lips are never seen meanwhile."""
    in_view_seconds: float = 1.0
    """How long lips must be seen for the first of those to hold."""
    voice_over_chance: float = 0.02
    """That a person's voice runs over a shot of them in which they are not saying it."""
    second_voice_cost: float = 6.0
    """Of a face having a second voice."""
    second_face_cost: float = 5.0
    """Of a voice having a second face, which is never in one frame with the first."""
    unsure_chance: float = 0.2
    """From this probability of being a face's, a voice is not said to be off screen."""


@dataclass(frozen=True)
class TurnRules:
    """How speakers take turns."""

    change_cost: float = 4.0
    """Of a change of speaker in a step of speech."""
    change_in_pause_cost: float = 2.0
    """Of a change of speaker in a step of silence."""
    overlap_seconds: float = 1.0
    """The window over which the network's probability of two voices is averaged."""
    overlap_chance: tuple[float, float] = (0.2, 0.45)
    """The range of that mean over which overlap goes from denied to sure."""
    moving_bonus_a_second: float = 2.5
    """For moving lips to be those of the second voice, and against still ones."""


@dataclass(frozen=True)
class UtteranceRules:
    """Cutting speech into utterances."""

    pause_seconds: float = 0.4
    """A pause that parts two utterances."""
    padding_seconds: float = 0.16
    """The silence that is kept at both ends."""
    short_seconds: float = 2.0
    """A shorter utterance joins the same face's next one."""
    bridged_seconds: float = 1.2
    """The longest pause across which it does so."""
    dubbing_margin: float = 1.5
    """Taken from the odds of a voice's owner. A dub of the same words fits some seconds of lips."""
    says_chance: float = 0.97
    """That the lips say an utterance of their owner's, in a shot in which they say the others."""
    overlap_seconds: float = 0.5
    """An utterance with more sure overlap is left out of a corpus. Lone voices have unsure ones."""


VOICES = VoiceRules()
LIPS = LipRules()
OWNERS = OwnerRules()
TURNS = TurnRules()
UTTERANCES = UtteranceRules()
