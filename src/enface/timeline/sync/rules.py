"""The tuned values of matching lips to sound. Evidence and costs are in nats."""

import math
from dataclasses import dataclass

from enface.core.rules import NEVER, switchable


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
class CourseRules:
    """Far, drifting and jumping offsets. `scripts/tune.py course` scores these."""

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


@dataclass(frozen=True)
class TurnRules:
    """Who speaks when. `scripts/tune.py turns` scores these on validation clips side by side."""

    change_cost: float = 4.0
    """Of a change of speaker amid speech."""
    change_in_pause_cost: float = switchable(2.0, off=4.0)
    """Of a change of speaker in a pause."""
    in_view_bonus: float = switchable(0.1, off=0.0)
    """For each step of speech: a face in view is likelier to speak than someone off screen."""
    own_lag_cost: float = switchable(0.3, off=1e3)
    """Of a face being off the common offset, as the tiles of a call are."""
    own_lag_cost_a_frame: float = 0.1
    """Added to that for each frame."""
    denial_evidence: float = switchable(-1.0, off=-math.inf)
    """With less evidence for a speaker in view, all of a section's speech is from off screen."""
    still_cost: float = switchable(0.3, off=0.0)
    """For each step of speech that is given to lips which do not move."""
    overlap_chance: tuple[float, float] = switchable((0.25, 0.45), off=NEVER)
    """The probability of two voices at once, at its highest nearby. Lips then say half of it."""
    overlap_seconds: float = 2.0
    """The width of that neighbourhood, and of the window in which a second speaker is judged."""
    second_speaker_evidence: float = -0.15
    """In each step: the least that moving lips need to be a second speaker's."""
    off_screen_evidence: float = -0.2
    """In each step: the most that any moving lips may have, for a voice to be from off screen."""


@dataclass(frozen=True)
class UtteranceRules:
    """Cutting a recording for a corpus. `scripts/tune.py utterances` scores these on a show."""

    pause_seconds: float = 0.4
    """A pause that parts two utterances."""
    short_seconds: float = 2.0
    """A shorter utterance joins the same face's next one."""
    bridged_seconds: float = switchable(1.2, off=0.0)
    """The longest pause across which it does so."""
    least_off_screen_turn_seconds: float = 2.5
    """A change to or from off screen parts utterances only between turns as long as this."""
    says_chances: tuple[float, float] = switchable((0.9, 0.04), off=(0.5, 0.5))
    """That a face says an utterance, in a shot where it is the speaker and where it is not."""
    offset_shares: tuple[float, float, float] = switchable((0.4, 0.4, 0.2), off=(0.0, 0.0, 1.0))
    """Of shots whose offset is near zero, near that of the recording, and anything."""
    overlap_chance: float = 0.8
    """The probability of two voices at once from which a frame counts as overlapped."""
    overlap_seconds: float = 0.5
    """An utterance with more overlap is left out."""


MATCH, COURSE, TURNS, UTTERANCES = MatchRules(), CourseRules(), TurnRules(), UtteranceRules()
