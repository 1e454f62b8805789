"""Joining tracklets into people."""

import math
from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from enface.core.arrays import Floats, Image
from enface.face.landmarks.appearance import UPPER_FACE, unit
from enface.face.tracking.rules import PEOPLE, STILLNESS
from enface.face.tracking.shots import Shots
from enface.face.tracking.tracklet import COLOUR_MEMORY, Snapshot, Tracklet

# People who first appear this close in time are numbered from the left.
_TOGETHER_SECONDS = 0.5


class Person:
    """Someone who is seen in a clip. `Clip.fit` takes one.

    Their `tracklets` are the unbroken runs of frames that show their face, in order of time.
    """

    def __init__(self, first: Tracklet) -> None:
        self.tracklets = [first]
        self.freezes: list[tuple[float, float]] = []
        """The times of the first and the last repeated frame, wherever their picture freezes."""
        # Sums over all tracklets but the last, which may still grow in a stream.
        self._looks, self._colours = first.look_sum * 0, first.colour_sum * 0
        self._late_colours = first.colour_sum * 0

    def __repr__(self) -> str:
        return f"Person(in view for {self.seconds:.1f} s, at x = {self.x:.0f})"

    def _add(self, tracklet: Tracklet) -> None:
        """Take a later tracklet as this person's."""
        last = self.tracklets[-1]
        self._looks += last.look_sum
        self._colours += last.colour_sum
        self._late_colours = self._recent_colours()
        self.tracklets.append(tracklet)

    def _match_margin(self, later: "Person") -> float:
        """How surely the tracklets of `later` are this person's too. Above zero, they are."""
        last, first = self.tracklets[-1].last, later.tracklets[0].first
        if last.index >= first.index:
            return -1.0
        return float(_margins(self.look[None], self.colours[None], later)[0])

    def _continues_as(self, tracklet: Tracklet, shots: Shots) -> bool:
        """Whether a tracklet is on this person's head or in their place, however it looks."""
        last, first = self.tracklets[-1].last, tracklet.first
        if tracklet.predecessor is self.tracklets[-1]:
            return True
        if self.tracklets[-1].successor is tracklet and shots.is_one_shot(last.time, first.time):
            return True
        at_break, around = PEOPLE.in_place_colours
        return bool(
            0 < first.time - last.time < PEOPLE.in_place_seconds
            and _sides_apart(last, first) < PEOPLE.in_place_sides
            and 1 / PEOPLE.in_place_zoom < first.size / last.size < PEOPLE.in_place_zoom
            and shots.is_one_scene(last.time, first.time)
            and last.look.colours @ first.look.colours > at_break
            and unit(self._recent_colours()) @ unit(tracklet.early_colours) > around
        )

    @property
    def look(self) -> Floats:
        """A unit vector that describes the face's texture."""
        return unit(self._looks + self.tracklets[-1].look_sum)

    @property
    def colours(self) -> Floats:
        """A unit vector that describes the colours in and around the face."""
        return unit(self._colours + self.tracklets[-1].colour_sum)

    def _recent_colours(self) -> Floats:
        last = self.tracklets[-1]
        return COLOUR_MEMORY**last.frames * self._late_colours + last.late_colours

    @property
    def x(self) -> float:
        """The mean horizontal position, in pixels."""
        return sum(t.x_sum for t in self.tracklets) / sum(t.frames for t in self.tracklets)

    @property
    def area(self) -> float:
        """How much of the picture the face fills, summed over the frames in which it is usable."""
        return sum(tracklet.area for tracklet in self.tracklets)

    @property
    def is_still(self) -> bool:
        """Whether the face never moves, as that of a portrait on the wall does not."""
        lives = [tracklet.liveliness for tracklet in self.tracklets]
        changes, checks = sum(life.changes for life in lives), sum(life.checks for life in lives)
        return changes <= STILLNESS.lively_share * checks and not any(
            life.is_sure for life in lives
        )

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

    def spans(
        self, frame_seconds: float, *, bridged: float = PEOPLE.glimpse_seconds
    ) -> list[tuple[float, float]]:
        """The start and end of each time in view, and not frozen.

        Losses shorter than `bridged` do not count.
        """
        return _bridged(self._live_stretches(frame_seconds), bridged + frame_seconds / 2)

    def head_spans(self, frame_seconds: float) -> list[tuple[float, float]]:
        """The start and end of each time that the head is in view, in profile or frozen too."""
        stretches = ((t.first.time, t.head_seen + frame_seconds) for t in self.tracklets)
        return _bridged(stretches, PEOPLE.undetected_head_seconds)

    def _live_stretches(self, frame_seconds: float) -> Iterator[tuple[float, float]]:
        for tracklet in self.tracklets:
            start = tracklet.first.time
            for first, last in self.freezes:
                if first <= tracklet.last.time and last >= tracklet.first.time:
                    if first > start:
                        yield start, first
                    start = last + frame_seconds
            if start < tracklet.last.time + frame_seconds / 2:
                yield start, tracklet.last.time + frame_seconds


def _bridged(stretches: Iterable[tuple[float, float]], gap: float) -> list[tuple[float, float]]:
    spans: list[tuple[float, float]] = []
    for start, end in stretches:
        if spans and start - spans[-1][1] < gap:
            start, _ = spans.pop()
        spans.append((start, end))
    return spans


def join_tracklets(tracklets: Iterable[Tracklet], shots: Shots | None = None) -> list[Person]:
    """The people of a clip, in order of appearance; those who appear together, from the left."""
    in_order = sorted(tracklets, key=lambda tracklet: tracklet.first.index)
    people = _by_look(
        [run for run in _by_place(in_order, shots or Shots()) if not _is_made_up(run)]
    )
    longest = max((person.seconds for person in people), default=0)
    people = [p for p in people if p.seconds >= min(PEOPLE.glimpse_seconds, longest / 4)]

    _find_freezes(people)

    order, entry = {}, -math.inf
    for person in people:
        entry = entry if person.span[0] - entry < _TOGETHER_SECONDS else person.span[0]
        order[person] = (entry, person.tracklets[0].first.x)
    return sorted(people, key=order.__getitem__)


def _find_freezes(people: list[Person]) -> None:
    """Of the times at which a face's pixels stand still, keep those that hide its movement.

    A portrait has none to hide. Nor has a listener who holds still for long while another face
    moves: a video codec repeats such a face exactly.
    """
    living = [person for person in people if not person.is_still]
    for person in living:
        # A freeze that crosses a seam is known to the tracklets on both sides.
        spans = sorted(span for t in person.tracklets for span in t.freezes.spans)
        person.freezes = _bridged(spans, 1e-6)
    moving = np.reshape([span for person in living for span in person.spans(1e-3)], (-1, 2))

    def is_listening(start: float, end: float) -> bool:
        beside_others = np.ptp(moving.clip(start, end), axis=1).sum() > (end - start) / 4
        return bool(end - start > STILLNESS.listening_seconds and beside_others)

    for person in living:
        person.freezes = [span for span in person.freezes if not is_listening(*span)]


def _by_place(tracklets: list[Tracklet], shots: Shots) -> list[Person]:
    """Runs of tracklets that follow each other in one place. Their looks are surer."""
    runs: list[Person] = []
    recent: list[Person] = []
    for tracklet in tracklets:
        first = tracklet.first
        since = first.time - PEOPLE.in_place_seconds
        recent = [run for run in recent if run.tracklets[-1].head_seen > since]
        if stayed := [run for run in recent if run._continues_as(tracklet, shots)]:
            max(stayed, key=lambda run: run.span[1])._add(tracklet)
        else:
            recent.append(Person(tracklet))
            runs.append(recent[-1])
    return runs


def _is_made_up(run: Person) -> bool:
    """The network reads a whole face into a close-up of a mouth, with the nostrils for eyes."""
    frames = sum(tracklet.frames for tracklet in run.tracklets)
    return (
        sum(tracklet.doubtful_frames for tracklet in run.tracklets) > PEOPLE.made_up_share * frames
    )


def _by_look(runs: list[Person]) -> list[Person]:
    """Give each run to the earlier person who claims it most, then join those still alike."""
    people: list[Person] = []
    for run in runs:
        owner = max(people, key=lambda person: person._match_margin(run), default=None)
        if owner is None or owner._match_margin(run) <= 0:
            people.append(run)
            continue
        for tracklet in run.tracklets:
            owner._add(tracklet)
    # Someone's first, poor looks may have set them apart from their later ones.
    joined: list[Person] = []
    for person in sorted(people, key=lambda person: -person.seconds):
        looks, colours = np.array([p.look for p in joined]), np.array([p.colours for p in joined])
        margins = _margins(looks, colours, person) if joined else np.zeros(0)
        for number in np.argsort(-margins)[: np.count_nonzero(margins > 0)]:
            if both := _interleaved(joined[number], person):
                joined[number] = both
                break
        else:
            joined.append(person)
    return sorted(joined, key=lambda person: person.span[0])


def _interleaved(one: Person, other: Person) -> Person | None:
    """The two as one, unless they are ever in view together."""
    first, *rest = sorted(one.tracklets + other.tracklets, key=lambda t: t.first.index)
    both = Person(first)
    for tracklet in rest:
        if both.tracklets[-1].last.index >= tracklet.first.index:
            return None
        both._add(tracklet)
    return both


def _margins(looks: Floats, colours: Floats, person: Person) -> Floats:
    """By how much a person is more like each of some others than it takes to be them."""
    look, upper = person.look, looks[:, UPPER_FACE]
    whole = looks @ look + PEOPLE.colour_weight * (colours @ person.colours - PEOPLE.usual_colours)
    above_mouth = upper @ unit(look[UPPER_FACE]) / (np.linalg.norm(upper, axis=1) + 1e-9)
    return np.maximum(whole - PEOPLE.same_person, above_mouth - PEOPLE.same_upper_face)


def _sides_apart(last: Snapshot, first: Snapshot) -> float:
    return math.hypot(last.x - first.x, last.y - first.y) / last.size
