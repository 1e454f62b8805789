"""How many right labels `prepare --transcribe` keeps, how many wrong ones it holds, and how well
it knows a person again.

    python benchmarks/labels.py CLIPS TEXTS $ENFACE_DATA

TEXTS has a .txt file of the same name for some of the CLIPS.
"""

import argparse
import csv
from collections import defaultdict
from itertools import combinations
from pathlib import Path

from enface.corpus.checking import LabelCheck, with_heard_text
from enface.datasets.listing import media_paths
from enface.face.landmarks.appearance import unit
from enface.face.landmarks.finder import find_faces
from enface.face.shape.model import as_model
from enface.face.tracking.rules import PEOPLE
from enface.media.audio import Sound
from enface.media.image import read_image
from enface.text.transcripts import Transcriber, Transcript, windows_of
from enface.text.whisper import WhisperChoice


def spoilt(words, others):
    half = len(words) // 2 + 1
    yield "right", words
    for other in others:
        yield "another clip's", other
        yield "with another's second half", words[: -half or None] + other[-half:]
        yield "with another's words after it", words + other[: len(words)]
    yield "cut to its first half", words[: len(words) // 2]


def check_labels(clips, texts, whisper):
    paths = [path for path in media_paths(clips) if (texts / f"{path.stem}.txt").exists()]
    labels = [(texts / f"{path.stem}.txt").read_text().split() for path in paths]
    held = defaultdict(list)
    for number, (path, words) in enumerate(zip(paths, labels, strict=True)):
        samples = Sound(path).read_mono(16000)
        # What is heard does not depend on the label, unless that is surely right.
        said = with_heard_text(Transcript(), "", windows_of(samples), Transcriber(whisper))
        for kind, label in spoilt(words, labels[:number] + labels[number + 1 :]):
            held[kind].append(bool(LabelCheck()(" ".join(label), said, len(samples) / 16000).cause))
    print("| label | held |\n| --- | --- |")
    for kind, verdicts in held.items():
        print(f"| {kind} | {sum(verdicts)} of {len(verdicts)} |")


def know_again(photos):
    """Each of Pointing'04's series stands for a recording."""
    looks, appearance = defaultdict(int), as_model(None).appearance
    with (photos / "labels.tsv").open() as table:
        for row in csv.DictReader(table, delimiter="\t"):
            if max(abs(int(row["tilt"])), abs(int(row["pan"]))) <= 15:
                for face in find_faces(read_image(photos / row["file"]))[:1]:
                    looks[row["person"], row["series"]] += appearance(face).texture
    for name, least in (("one speaker", PEOPLE.same_speaker), ("one split", PEOPLE.same_side)):
        joined = defaultdict(list)
        for one, other in combinations(looks, 2):
            joined[one[0] == other[0]].append(unit(looks[one]) @ unit(looks[other]) >= least)
        same, strangers = (f"{sum(joined[k])} of {len(joined[k])}" for k in (True, False))
        print(f"Joined as {name}: {same} people, and {strangers} pairs of strangers.")


parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
for folder in ("clips", "texts", "data"):
    parser.add_argument(folder, type=Path)
parser.add_argument("--whisper", default="small")
arguments = parser.parse_args()
check_labels(arguments.clips, arguments.texts, WhisperChoice.of(arguments.whisper, None))
know_again(arguments.data / "faces/pointing04")
