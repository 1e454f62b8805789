"""Whether `prepare` keeps each person in one split, tells people apart, and finds copies.

    python benchmarks/leaks.py CLIPS $ENFACE_DATA [--work FOLDER]

CLIPS holds real clips, in a subfolder for each person. They are cut into pieces of 1 and 2 s, which
are given meaningless names, and lie in one folder or at random in four. Each file is tracked once,
and the result is reused for every arrangement. It needs ffmpeg.
"""

import argparse
import csv
import logging
import pickle
import random
import subprocess
import tempfile
from collections import defaultdict
from concurrent.futures import Future
from contextlib import nullcontext
from dataclasses import replace
from itertools import product
from pathlib import Path

import enface
from enface.corpus import api
from enface.corpus.people.copies import COPIES as COPY_RULES
from enface.corpus.people.fingerprints import fingerprint_name
from enface.corpus.runner.work import Delivery, Product
from enface.datasets.listing import media_paths
from enface.media.video import Video

SHARES = (0.1, 0.2, 0.3)  # of val, and of test
SEEDS = range(4)
FOLDERS = {"flat": 0, "mixed folders": 4}
COPIES = {
    "re-encoded": ["-vf", "scale=-2:trunc(ih*0.3)*2,fps=30", "-crf", "33", "-b:a", "32k"],
    "trimmed": ["-ss", "0.5", "-crf", "26"],
    "cropped": ["-vf", "crop=trunc(iw*0.4)*2:trunc(ih*0.45)*2", "-crf", "26"],
    "without sound": ["-an", "-crf", "23"],
}


class TrackingOnce:
    """A pool that keeps what it finds of each file, and gives it again under any name."""

    def __init__(self, folder):
        self.folder = folder

    def capacity(self):
        return 64

    def submit(self, work, example):
        file = example.path.resolve()
        kept = self.folder / f"{file.parent.name}-{file.name}.pickle"
        if not kept.exists():
            kept.write_bytes(pickle.dumps(work(replace(example, name="clip")).outcome))
        outcome = pickle.loads(kept.read_bytes())  # written just above
        if isinstance(outcome, Product):
            clips = [clip._replace(name=example.name, files="") for clip in outcome.facts]
            fingerprint = outcome.attachments.pop(fingerprint_name("clip"))
            outcome = Product(
                clips, outcome.attachments | {fingerprint_name(example.name): fingerprint}
            )
        (future := Future()).set_result(Delivery(outcome))
        return future

    def collect(self, future):
        return future.result()


def converted(source, target, *options):
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        command = ["ffmpeg", "-v", "error", "-i", source, *options, "-preset", "veryfast", target]
        subprocess.run(list(map(str, command)), check=True)
    return target


def seconds_of(clip):
    return sum(1 for _ in Video(clip, fps=25)) / 25


def pieces_of(clips, seconds, work):
    """Each piece's person, by its path."""
    return {
        converted(
            clip,
            work / f"{seconds}s" / f"{clip.stem}-{number}.mp4",
            *("-ss", number * seconds, "-t", seconds, "-vf", "scale=-2:min(ih\\,480)", "-crf", 20),
        ): clip.parent.name
        for clip in clips
        for number in range(int(seconds_of(clip) // seconds))
    }


def prepared(*batches, **options):
    """The manifest's rows by file, after a run for each batch of files by name."""
    with tempfile.TemporaryDirectory() as scratch:
        raw, files = Path(scratch, "raw"), {}
        for batch in batches:
            for name, file in batch.items():
                (link := raw / f"{name}{file.suffix}").parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(file.resolve())
            files |= batch
            result = enface.prepare(raw, Path(scratch, "corpus"), outputs="pose", **options)
        with result.manifest.open() as table:
            return {files[row["clip"]]: row for row in csv.DictReader(table) if row["frames"]}


def score_people(title, people, folder_of, runs):
    """A row of the table. `folder_of` is given a file and a source of chance."""
    leaks = mixed = names = copies = 0
    filled = []
    for share, seed in product(SHARES, SEEDS):
        chance = random.Random(f"{share} {seed}")
        files = chance.sample(sorted(people), len(people))
        named = [(f"{folder_of(file, chance)}{number}", file) for number, file in enumerate(files)]
        rows = prepared(*(dict(named[k::runs]) for k in range(runs)), val=share, test=share)
        splits, persons = defaultdict(set), defaultdict(set)
        for file, row in rows.items():
            splits[people[file]].add(row["split"])
            persons[row["speaker"]].add(people[file])
        leaks += sum(len(own) > 1 for own in splits.values())
        mixed += sum(len(own) > 1 for own in persons.values())
        names += len(persons)
        copies += sum(row["code"] == "duplicate" for row in rows.values())
        filled.append(sum(row["split"] == "test" for row in rows.values()) / len(rows) / share)
    total = len(splits) * len(filled)
    print(
        f"| {title} | {len(rows)} | {runs} | {leaks} of {total} | {mixed} of {names} "
        f"| {names / total:.2f} | {min(filled):.0%} to {max(filled):.0%} | {copies} |",
        flush=True,
    )


def leaks(clips, data, work):
    print(
        "| files | count | runs | people in two splits | names that hold two people "
        "| names a person | test, of its share | taken for copies |"
    )
    print("| --- " * 8 + "|")
    for seconds in (1, 2):
        people = pieces_of(clips, seconds, work)
        for (title, count), runs in product(FOLDERS.items(), (1, 3)):

            def folder_of(_, chance, count=count):
                return f"channel{chance.randrange(count)}/" if count else ""

            score_people(f"{seconds} s, {title}", people, folder_of, runs)
    grid = {path: path.stem.partition("_")[0] for path in media_paths(data / "grid/others")}
    grid |= dict.fromkeys(media_paths(data / "grid/s1")[::100], "s1")
    speakers = sorted(set(grid.values()))
    score_people("GRID, flat", grid, lambda *_: "", 1)
    score_people("GRID, two to a folder", grid, lambda f, _: f"{speakers.index(grid[f]) // 2}/", 1)


def copies(clips, data, work, grid_clips):
    print("\n| copy | held as a duplicate of its original |\n| --- | --- |")
    originals = {f"a{number}": clip for number, clip in enumerate(clips)}
    for kind, options in COPIES.items():
        made = {
            converted(clip, work / kind / f"{clip.stem}.mp4", *options): name
            for name, clip in originals.items()
        }
        rows = prepared(originals | {f"b{number}": copy for number, copy in enumerate(made)})
        found = sum(rows[copy]["duplicate_of"] == made[copy] for copy in made if copy in rows)
        short = sum(seconds_of(copy) < COPY_RULES.least_seconds for copy in made)
        print(f"| {kind} | {found} of {len(made)}, of which {short} are too short |", flush=True)
    # One man says much the same in each of these, with the same rhythm.
    sentences = media_paths(data / "grid/s1")[:grid_clips]
    silent = [
        converted(path, work / "silent" / path.name, "-an", "-c:v", "copy") for path in sentences
    ]
    for title, files in (("", sentences), (", without sound", silent)):
        rows = prepared({file.stem: file for file in files})
        wrong = sum(row["code"] == "duplicate" for row in rows.values())
        print(
            f"| no copy: GRID speaker 1's sentences{title} | {wrong} of {len(rows)} |", flush=True
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("clips", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, default=Path(__file__).parent / ".work/leaks")
    parser.add_argument("--grid-clips", type=int, default=300)
    arguments = parser.parse_args()
    (found := arguments.work / "found").mkdir(parents=True, exist_ok=True)
    api.open_pool = lambda *_: nullcontext(TrackingOnce(found))
    logging.disable(logging.WARNING)
    clips = media_paths(arguments.clips)
    leaks(clips, arguments.data, arguments.work)
    copies(clips, arguments.data, arguments.work, arguments.grid_clips)


if __name__ == "__main__":
    main()
