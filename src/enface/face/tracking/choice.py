"""Choosing whom to follow."""

from collections.abc import Sequence
from typing import Literal, cast

from enface.core.errors import InputError, NoFaceError, UsageError
from enface.face.tracking.people import Person

FaceChoice = Literal["largest", "left", "right", "speaking"] | int
FacesChoice = FaceChoice | Literal["all"]
_WORDS = ("largest", "left", "right", "speaking")


def parse_face(face: str | int) -> FaceChoice:
    """Check a choice of one face, and give it in lower case or as a number."""
    return cast(FaceChoice, _parsed(face, _WORDS))


def parse_faces(face: str | int) -> FacesChoice:
    """The same where `all` is a choice too."""
    return cast(FacesChoice, _parsed(face, (*_WORDS, "all")))


def _parsed(face: str | int, words: Sequence[str]) -> str | int:
    text = str(face).strip().lower()
    if text.isdecimal() and int(text) > 0:
        return int(text)
    if text not in words:
        raise UsageError(f"`face` must be {', '.join(words)} or a number from 1, not {face!r}")
    return text


def someone(people: Sequence[Person], *, name: str) -> Sequence[Person]:
    """The people of the clip `name`, where there must be some."""
    if not people:
        raise NoFaceError(
            f"{name}: no face found (enface needs the eyes too: not a mouth alone, nor a full "
            "profile)"
        )
    return people


def choose_person(people: Sequence[Person], face: FaceChoice, *, name: str) -> Person:
    """Pick by `largest`, `left`, `right` or a number from 1. `name` is the clip's, for messages.

    `largest` passes over faces that never move, if any other does. `speaking` needs the sound, and
    so is the clip's to pick.
    """
    face, people = parse_face(face), someone(people, name=name)
    if face == "speaking":
        raise InputError(f"{name}: has no sound, so `face='speaking'` cannot choose")
    if face == "largest":
        return max(people, key=lambda person: (not person.is_still, person.area))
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
