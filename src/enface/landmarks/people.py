"""Joining trails into people, and choosing whom to follow."""

import math
from collections.abc import Iterable, Sequence

from enface.errors import NoFaceError, UsageError
from enface.landmarks.appearance import UPPER_FACE, unit
from enface.landmarks.trail import Trail

# Likeness that makes two trails one person: on the whole, or across a short break in one place.
_SAME_PERSON, _RESUMED = 0.62, 0.6
_SHORT_BREAK_SECONDS = 1.0
# The upper face alone says less, so it must be more alike.
_SAME_UPPER_FACE = 0.75
# People who first appear this close in time are numbered from the left.
_TOGETHER_SECONDS = 0.5
# Someone seen for less than this, beside others who stay, is a false alarm or a blur.
_GLIMPSE_SECONDS = 0.3

FaceChoice = str | int


class Person:
    """One person's trails, in order of time."""

    def __init__(self, first: Trail) -> None:
        self.trails = [first]
        self._earlier_looks = first.look_sum * 0

    def add(self, trail: Trail) -> None:
        """Take a later trail as this person's."""
        self._earlier_looks += self.trails[-1].look_sum
        self.trails.append(trail)

    def claim(self, trail: Trail) -> float:
        """How surely a later trail is this person's. Above zero, it is."""
        last, first = self.trails[-1].last, trail.first
        if last.index >= first.index:
            return -1.0
        look = unit(self._earlier_looks + self.trails[-1].look_sum)
        upper = unit(look[UPPER_FACE]) @ unit(trail.look_sum[UPPER_FACE])
        margin = float(max(look @ unit(trail.look_sum) - _SAME_PERSON, upper - _SAME_UPPER_FACE))
        is_near = math.hypot(last.x - first.x, last.y - first.y) < 0.5 * last.size
        if is_near and first.time - last.time < _SHORT_BREAK_SECONDS and not trail.took_over:
            margin = max(margin, last.look.likeness(first.look) - _RESUMED)
        return margin

    @property
    def x(self) -> float:
        """The mean horizontal position."""
        return sum(t.x_sum for t in self.trails) / sum(t.frames for t in self.trails)

    @property
    def area(self) -> float:
        """How much of the picture the face fills, summed over the clip."""
        return sum(trail.area for trail in self.trails)

    @property
    def seconds(self) -> float:
        """The time in view."""
        return sum(trail.last.time - trail.first.time for trail in self.trails)

    @property
    def span(self) -> tuple[float, float]:
        """The times of the first and the last sighting."""
        return self.trails[0].first.time, self.trails[-1].last.time


def join_trails(trails: Iterable[Trail]) -> list[Person]:
    """The people of a clip, in order of appearance; those who appear together, from the left."""
    people: list[Person] = []
    for trail in sorted(trails, key=lambda trail: trail.first.index):
        owner = max(people, key=lambda person: person.claim(trail), default=None)
        if owner is not None and owner.claim(trail) > 0:
            owner.add(trail)
        else:
            people.append(Person(trail))
    longest = max((person.seconds for person in people), default=0)
    people = [p for p in people if p.seconds >= min(_GLIMPSE_SECONDS, longest / 4)]

    order, entry = {}, -math.inf
    for person in people:
        entry = entry if person.span[0] - entry < _TOGETHER_SECONDS else person.span[0]
        order[person] = (entry, person.trails[0].first.x)
    return sorted(people, key=order.__getitem__)


def parse_face(face: FaceChoice, *, allow_all: bool = False) -> FaceChoice:
    """Check a choice of face, and give it in lower case or as a number."""
    words = ["largest", "left", "right"] + ["all"] * allow_all
    text = str(face).strip().lower()
    if text.isdecimal() and int(text) > 0:
        return int(text)
    if text not in words:
        raise UsageError(f"--face must be {', '.join(words)} or a number from 1, not {face!r}")
    return text


def choose_person(people: Sequence[Person], face: FaceChoice, *, name: str) -> Person:
    """Pick by `largest`, `left`, `right` or a number from 1. `name` is the clip's, for messages."""
    face = parse_face(face)
    if not people:
        raise NoFaceError(f"{name}: no face found (one in full profile is past what enface sees)")
    if face == "largest":
        return max(people, key=lambda person: person.area)
    if isinstance(face, str):
        return (min if face == "left" else max)(people, key=lambda person: person.x)
    if face > len(people):
        count = "1 face was" if len(people) == 1 else f"{len(people)} faces were"
        raise NoFaceError(
            f"{name}: face {face} was requested, but only {count} found ({describe(people)})"
        )
    return people[face - 1]


def describe(people: Sequence[Person]) -> str:
    """Where and when the first few people are seen."""
    parts = [
        f"face {number} at x = {person.x:.0f}"
        + (", {:.1f}-{:.1f} s".format(*person.span) if person.span[1] else "")
        for number, person in enumerate(people[:4], 1)
    ]
    return "; ".join(parts + ["..."] * (len(people) > 4))
