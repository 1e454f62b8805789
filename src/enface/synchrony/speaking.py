"""The choice of face `speaking`: whoever speaks most."""

from collections import defaultdict
from collections.abc import Iterable

from enface.core.errors import NoFaceError
from enface.core.files import PathLike
from enface.face.render.settings import ViewSettings
from enface.face.tracking.choice import FaceChoice, choose_person, describe, parse_face
from enface.face.tracking.people import Person
from enface.face.tracking.scan import Scan
from enface.face.voice.offset import Synchrony
from enface.face.voice.predictor import load_predictor
from enface.face.voice.turns import Turn, offset_and_turns
from enface.synchrony.listening import everyones_lips, listen, timeline_of


def choose_face(scan: Scan, face: FaceChoice, audio: PathLike | None = None) -> Person:
    """Pick a person in any way. `audio` is sound to use in place of the video's own."""
    name, video = scan.footage.name, scan.footage.video
    has_sound = video is not None and (video.has_sound or audio is not None)
    if parse_face(face) != "speaking" or not (scan.people and has_sound):
        return choose_person(scan.people, face, name=name)
    synchrony, turns = who_speaks(scan, audio)
    seconds = speaking_seconds(turns)
    if synchrony.verdict != "mismatch" and (seconds or len(scan.people) == 1):
        return scan.people[max(seconds, key=seconds.__getitem__, default=1) - 1]
    raise NoFaceError(
        f"{name}: no face in it is seen to speak ({describe(scan.people)}); "
        f"choose one by number with `face`"
    )


def who_speaks(scan: Scan, audio: PathLike | None = None) -> tuple[Synchrony, list[Turn]]:
    """Whether the lips of a scanned video match its sound, and everyone's turns."""
    predictor = load_predictor()
    prediction = listen(scan, predictor, audio)
    timeline = timeline_of(scan, everyones_lips(scan, ViewSettings()), prediction, predictor)
    return offset_and_turns(timeline)


def speaking_seconds(turns: Iterable[Turn]) -> dict[int, float]:
    """How long each face speaks."""
    seconds: dict[int, float] = defaultdict(float)
    for turn in turns:
        if turn.face is not None:
            seconds[turn.face] += turn.end - turn.start
    return seconds
