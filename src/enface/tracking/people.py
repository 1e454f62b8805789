"""Joining tracklets into people."""

import math
from collections.abc import Iterable

import cv2
import numpy as np

from enface.arrays import Image
from enface.landmarks.appearance import UPPER_FACE, unit
from enface.tracking.tracklet import Tracklet

# Likeness that makes two tracklets one person: on the whole, or across a short break in one place.
# Set on GRID and on series 2 of Pointing'04.
_SAME_PERSON, _RESUMED = 0.62, 0.6
_SHORT_BREAK_SECONDS, _NEAR_SIDES = 1.0, 0.5
# The upper face alone says less, so it must be more alike: just above the most alike two people of
# GRID, ORL and Pointing'04.
_SAME_UPPER_FACE = 0.75
# People who first appear this close in time are numbered from the left.
_TOGETHER_SECONDS = 0.5
# Someone seen for less than this, beside others who stay, is a false alarm or a blur.
_GLIMPSE_SECONDS = 0.3


class Person:
    """One person's tracklets, in order of time."""

    def __init__(self, first: Tracklet) -> None:
        self.tracklets = [first]
        self._earlier_looks = first.look_sum * 0

    def add(self, tracklet: Tracklet) -> None:
        """Take a later tracklet as this person's."""
        self._earlier_looks += self.tracklets[-1].look_sum
        self.tracklets.append(tracklet)

    def claim(self, tracklet: Tracklet) -> float:
        """How surely a later tracklet is this person's. Above zero, it is."""
        last, first = self.tracklets[-1].last, tracklet.first
        if last.index >= first.index:
            return -1.0
        look = unit(self._earlier_looks + self.tracklets[-1].look_sum)
        upper = unit(look[UPPER_FACE]) @ unit(tracklet.look_sum[UPPER_FACE])
        margin = float(max(look @ unit(tracklet.look_sum) - _SAME_PERSON, upper - _SAME_UPPER_FACE))
        is_near = math.hypot(last.x - first.x, last.y - first.y) < _NEAR_SIDES * last.size
        if is_near and first.time - last.time < _SHORT_BREAK_SECONDS and not tracklet.took_over:
            margin = max(margin, last.look.likeness(first.look) - _RESUMED)
        return margin

    @property
    def x(self) -> float:
        """The mean horizontal position."""
        return sum(t.x_sum for t in self.tracklets) / sum(t.frames for t in self.tracklets)

    @property
    def area(self) -> float:
        """How much of the picture the face fills, summed over the clip."""
        return sum(tracklet.area for tracklet in self.tracklets)

    @property
    def seconds(self) -> float:
        """The time in view."""
        return sum(tracklet.last.time - tracklet.first.time for tracklet in self.tracklets)

    @property
    def span(self) -> tuple[float, float]:
        """The times of the first and the last frame that show the person."""
        return self.tracklets[0].first.time, self.tracklets[-1].last.time

    @property
    def portrait(self) -> Image:
        """A small, frontal picture of the face."""
        jpeg = max(self.tracklets, key=lambda tracklet: tracklet.frontality).portrait
        return np.asarray(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB))

    def spans(self, frame_seconds: float) -> list[tuple[float, float]]:
        """The start and end of each time in view, where a frame lasts `frame_seconds`."""
        spans: list[tuple[float, float]] = []
        for tracklet in self.tracklets:
            start = tracklet.first.time
            if spans and start - spans[-1][1] < _GLIMPSE_SECONDS:
                start, _ = spans.pop()
            spans.append((start, tracklet.last.time + frame_seconds))
        return spans


def join_tracklets(tracklets: Iterable[Tracklet]) -> list[Person]:
    """The people of a clip, in order of appearance; those who appear together, from the left."""
    people: list[Person] = []
    for tracklet in sorted(tracklets, key=lambda tracklet: tracklet.first.index):
        owner = max(people, key=lambda person: person.claim(tracklet), default=None)
        if owner is not None and owner.claim(tracklet) > 0:
            owner.add(tracklet)
        else:
            people.append(Person(tracklet))
    longest = max((person.seconds for person in people), default=0)
    people = [p for p in people if p.seconds >= min(_GLIMPSE_SECONDS, longest / 4)]

    order, entry = {}, -math.inf
    for person in people:
        entry = entry if person.span[0] - entry < _TOGETHER_SECONDS else person.span[0]
        order[person] = (entry, person.tracklets[0].first.x)
    return sorted(people, key=order.__getitem__)
