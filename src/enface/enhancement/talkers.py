"""Whose voice to keep: what the timeline knows of each person, on the sound's clock."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from enface.core.arrays import Floats
from enface.face.lips.features import VisualFeatures
from enface.timeline.sync.spectrum import FRAME_RATE
from enface.timeline.timeline import Timeline


class Activity(NamedTuple):
    """For each frame, from 0 to 1, what the timeline says of one person.

    Attributes
    ----------
    is_main
        Theirs is the main voice, if anyone speaks. Among all people this adds up to 1 at most.
    may_speak
        The probability that they are talking, alone or not.
    seen, moving
        Their lips are seen, and move as in speech.
    has_voice
        The timeline knows their voice, and so can tell that it is not the one heard.
    """

    is_main: Floats
    may_speak: Floats
    seen: Floats
    moving: Floats
    has_voice: Floats


@dataclass(frozen=True)
class Talker:
    """A person's `visual` features and their `activity`, where there is a timeline."""

    visual: VisualFeatures
    activity: Activity | None = None

    @classmethod
    def of(cls, timeline: Timeline, face: int, visual: VisualFeatures) -> Self:
        """`visual` is on the picture's clock."""
        place, nothing = timeline.place_of(face), np.zeros(len(timeline.times), np.float32)
        is_main = nothing
        if place is not None and timeline.speakers[place].face == face:
            is_main = (timeline.main_speakers().argmax(axis=1) == place).astype(np.float32)
        has_voice = nothing + (place is not None)
        activity = Activity(
            is_main, timeline.may_speak(face), *timeline.lip_motion(face), has_voice
        )
        return cls(timeline.in_step(face, visual), activity)

    def activity_at(self, seconds: Floats) -> Activity:
        """Without a timeline, all speech is taken to be theirs."""
        if self.activity is None:
            ones = np.ones(len(seconds), np.float32)
            return Activity(ones, ones, self.visual.at(seconds)[1] * ones, ones, 0 * ones)
        frames = np.round(seconds * FRAME_RATE).astype(np.intp)
        return Activity(*(values.take(frames, mode="clip") for values in self.activity))
