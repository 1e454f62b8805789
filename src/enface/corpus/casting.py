"""Each clip's speaker and split. Once chosen, they are remembered as the corpus grows."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from enface.core.arrays import Floats
from enface.corpus.pictures import likeness_names
from enface.corpus.runner.ledger import Ledger
from enface.corpus.sides import Part, choose_sides
from enface.datasets.example import Example
from enface.datasets.speakers import (
    Appearance,
    main_faces,
    mean_looks,
    name_speakers,
    person_folders,
)

_NOTE = "cast"
Role = tuple[Appearance, str]
"""A face, and the speaker that a correction gives to some of its clips, or else nothing."""


@dataclass(frozen=True)
class Cast:
    """The `speakers` of the faces, and the `splits` of the roles if shares were asked for."""

    speakers: Mapping[Appearance, str] = field(default_factory=dict)
    splits: Mapping[Role, str] = field(default_factory=dict)


def cast_of(
    roles: Mapping[Role, float],
    recordings: Sequence[Example],
    ledger: Ledger,
    *,
    has_person_folders: bool,
    val: float,
    test: float,
) -> Cast:
    """For the seconds of clips that are kept in each role."""

    def look(face: Appearance) -> Floats | None:
        stored = ledger.thumbnail(face.source, likeness_names(face.face)[1])
        return np.frombuffer(stored, "<f2").astype(np.float32) if stored else None

    by_file = {example.file: example for example in recordings}
    seconds: dict[Appearance, float] = defaultdict(float)
    for (face, _), length in roles.items():
        seconds[face] += length
    folders = person_folders(by_file) if has_person_folders else {}
    note = ledger.note(_NOTE) or {"shares": [], "faces": []}
    remembered = {Appearance(source, face): rest for source, face, *rest in note["faces"]}
    earlier_names = {face: name for face, (name, _) in remembered.items() if name}
    speakers = name_speakers(seconds, by_file, folders, look, earlier_names)

    splits: dict[Role, str] = {}
    if val or test:
        mains, are_same_shares = set(main_faces(seconds)), note["shares"] == [val, test]
        parts = [
            Part(
                face,
                corrected or speakers[face],
                length,
                folders.get(face.source, "") if face in mains else "",
                by_file[face.source].split,
                remembered[face][1] if are_same_shares and face in remembered else "",
            )
            for (face, corrected), length in roles.items()
        ]
        looks = mean_looks({part.face: part.speaker for part in parts}, look)
        splits = dict(zip(roles, choose_sides(parts, looks, val=val, test=test), strict=True))
    # A face's split is that of its longest role. A table's names and splits are read anew.
    sides = {role[0]: splits.get(role, "") for role in sorted(roles, key=roles.__getitem__)}
    for face, name in speakers.items():
        own = by_file[face.source]
        remembered[face] = ["" if name == own.person else name, "" if own.split else sides[face]]
    faces = [[*face, *rest] for face, rest in remembered.items()]
    ledger.set_note(_NOTE, {"shares": [val, test], "faces": faces})
    return Cast(speakers, splits)
