"""Corpora of made-up recordings, which are prepared in no time. Only the worker is replaced.

A recording is a JSON file that says what a worker would find in it. Each of its clips' files holds
the clip's own name, so that a test can tell whose it is.
"""

import csv
import json
import mimetypes
import zlib
from contextlib import suppress
from pathlib import Path

import numpy as np

import enface
from enface.corpus.clips import CorpusClip, held
from enface.corpus.job import Job
from enface.corpus.people.descriptors import stored_traits
from enface.corpus.runner.work import Product
from enface.corpus.segments import Segment
from enface.datasets.identity import Traits
from enface.face.landmarks.appearance import TEXTURE_PIXELS, unit
from enface.text.transcripts import Transcript
from enface.text.words import TimedWord
from enface.timeline.embedding import VoiceEmbedding, projection

LAYOUTS = ["folders", "auto-avsr", "av-hubert", "lrw"]
_FILES = {
    "folders": ["{}/mouth.mp4"],
    "auto-avsr": ["raw/raw_video_seg16s/{}.mp4", "raw/raw_video_seg16s/{}.wav"],
    "av-hubert": ["video/{}.mp4", "audio/{}.wav"],
    "lrw": ["{}.npz", "_audio/{}.npz"],
}


def direction(*seed, size=TEXTURE_PIXELS):
    return unit(np.random.default_rng(zlib.crc32(ascii(seed).encode())).normal(size=size))


def voice_of(person):
    """Ten seconds of a voice that is as far from others as real ones are."""
    spread = np.sqrt(projection().between_variance)
    vector = direction(person, size=len(spread)) * np.sqrt(len(spread)) * spread
    return VoiceEmbedding(vector, 10.0) if person else None


class MadeUpJob(Job):
    def __call__(self, example, root):
        if not (text := example.path.read_text()).startswith("{"):
            raise enface.InputError("is no video")
        found, clips = json.loads(text), []
        for number, text in enumerate(found["said"]):
            part, words = f"face-1/{number}", text.split()
            timed = tuple(TimedWord(word, k / 4, (k + 1) / 4) for k, word in enumerate(words))
            name = self.layout.part_name(example, part, words[0] * self.layout.is_by_word)
            segment = Segment(3.0 * number, 3.0 * number + 2, face=1, sync=0.9, part=part)
            files = [pattern.format(name) for pattern in _FILES[self.layout.name]]
            clip = CorpusClip.of(name, segment, Transcript(text, timed, "subtitles"))._replace(
                **dict.fromkeys(["yaw", "pitch", "roll", "turn"], 0.0),
                frames=50,
                found=1.0,
                confidence=found["confidence"],
                files="\n".join(files),
            )
            clips.append(clip._replace(place="" if self.holds(clip) else name))
            for file in map(held, files) if self.holds(clip) else files:
                (root / file).parent.mkdir(parents=True, exist_ok=True)
                (root / file).write_text(f"{example.file} {segment.start}")
        face = sum(share * direction(who) for who, share in found["face"].items())
        traits = Traits(unit(face + 0.2 * direction(example.file)), voice_of(found["voice"]))
        return Product(clips, stored_traits(1, traits))


class Project:
    """A folder `raw` of recordings, and the corpus `root` beside it."""

    def __init__(self, folder, **options):
        self.raw, self.root = Path(folder, "raw"), Path(folder, "corpus")
        self.options = {"segment": True, "workers": 1, **options}

    def record(self, name, person, *said, confidence=0.9, voice=None):
        """`person` is a name, or the shares of several people's faces in this one."""
        (path := self.raw / f"{name}.mp4").parent.mkdir(parents=True, exist_ok=True)
        face = {person: 1} if isinstance(person, str) else person
        found = {"face": face, "voice": voice, "said": said, "confidence": confidence}
        path.write_text(json.dumps(found))

    def prepare(self, **options):
        return enface.prepare(self.raw, self.root, **self.options | options)

    def correct(self, *lines):
        (self.root / "corrections.csv").write_text("\n".join(lines) + "\n", "utf-8")

    def manifest(self):
        with (self.root / "manifest.csv").open(encoding="utf-8", newline="") as table:
            return {row["clip"].removeprefix("./"): row for row in csv.DictReader(table)}

    def column(self, name):
        return {clip: row[name] for clip, row in self.manifest().items()}

    def splits(self):
        """Those of each speaker's clips that are kept."""
        found = {}
        for row in self.manifest().values():
            if row["status"] == "done":
                found.setdefault(row["speaker"], set()).add(row["split"] or "train")
        return found

    def contents(self):
        """All that a user of the corpus sees, wherever it lies."""
        paths = (path for path in self.root.rglob("*") if path.is_file())
        return {
            name: path.read_bytes().replace(bytes(self.root), b"")
            for path in paths
            if not (name := path.relative_to(self.root).as_posix()).startswith(
                (".", "corrections.csv")
            )
        }


def serve(root, addresses):
    """`enface review`, for a process of its own."""
    mimetypes.add_type("text/plain", ".js")  # as the registry of some Windows machines has it
    with suppress(KeyboardInterrupt):
        enface.review(root, browser=False, on_ready=addresses.send)
