"""From voices to people: a face's voices are one speaker, and so are a voice's faces."""

from dataclasses import dataclass

import numpy as np

from enface.core.arrays import Floats, Ints
from enface.timeline.diarization import Voices
from enface.timeline.ownership import Faces
from enface.timeline.steps import STEP_SECONDS, Steps

_LEAST_SECOND_SPEAKER_SECONDS = 0.25


@dataclass(frozen=True)
class Speaker:
    """One person who is heard.

    `name` is `face 1` for someone who is ever seen to speak, and `voice 1` and so on for the rest.
    `faces` has their number, or several if the picture alone took them for several people.
    """

    name: str
    faces: tuple[int, ...] = ()

    @property
    def face(self) -> int | None:
        return self.faces[0] if self.faces else None


@dataclass(frozen=True)
class Assignment:
    """The `speakers`, and each voice's place among them. The other arrays are (steps, speakers).

    `main` is the probability that a speaker's voice is the main one, and `second` that they talk
    at the same time. `either` also allows for doubt about whose a voice is.
    """

    speakers: list[Speaker]
    of_voice: Ints
    main: Floats
    second: Floats
    either: Floats


def assign_speakers(voices: Voices, faces: Faces, second_faces: Floats, steps: Steps) -> Assignment:
    """`second_faces` is (steps, faces). Those who are seen come first."""
    owned = [
        {faces.numbers[k] for k in np.flatnonzero(row > 0.5).tolist()} for row in voices.owners
    ]
    # A voice that is heard while two faces talk at once is their mixture, and no third person.
    spoken = voices.chances.T * steps.speech
    for voice, shares in enumerate(spoken @ second_faces / (spoken.sum(axis=1)[:, None] + 1e-9)):
        if not owned[voice] and shares.sum() > 1:
            owned[voice] = {faces.numbers[int(shares.argmax())]}
    seconds = (steps.speech > 0.5) @ (second_faces > 0.5).astype(float) * STEP_SECONDS
    only_second = [
        {faces.numbers[k]} for k in np.flatnonzero(seconds > _LEAST_SECOND_SPEAKER_SECONDS).tolist()
    ]
    people = _joined_sets([*filter(None, owned), *only_second])
    speakers = [Speaker(f"face {min(own)}", tuple(sorted(own))) for own in people]
    of_voice = np.zeros(len(owned), np.intp)
    first_heard = ((voices.chances > 0.5) & (steps.speech[:, None] > 0.5)).argmax(axis=0)
    for voice in np.argsort(first_heard, kind="stable"):
        if owned[voice]:
            of_voice[voice] = next(k for k, person in enumerate(people) if owned[voice] & person)
        else:
            of_voice[voice] = len(speakers)
            speakers.append(Speaker(f"voice {len(speakers) - len(people) + 1}"))

    has_face = np.zeros((len(faces.numbers), len(speakers)), np.float32)
    for column, person in enumerate(people):
        has_face[np.isin(faces.numbers, list(person)), column] = 1
    is_speaker = np.equal.outer(of_voice, np.arange(len(speakers)))
    by_owner = np.max(voices.likely_owners[..., None] * has_face, axis=1, initial=0)
    unowned = 1 - voices.likely_owners.max(axis=1, initial=0)
    shares = np.where(has_face.any(axis=0), by_owner, is_speaker * unowned[:, None])
    second = np.minimum(second_faces @ has_face, 1)
    either = np.minimum(voices.chances @ shares + second, 1)
    return Assignment(speakers, of_voice, voices.chances @ is_speaker, second, either)


def _joined_sets(sets: list[set[int]]) -> list[set[int]]:
    """Those that share a number become one."""
    joined: list[set[int]] = []
    for own in sets:
        same = [other for other in joined if other & own]
        joined = [other for other in joined if not other & own] + [own.union(*same)]
    return sorted(joined, key=min)
