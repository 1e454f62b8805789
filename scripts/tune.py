"""Score a stage's tuned values on the validation set, and switch each of its rules off in turn.

    python scripts/tune.py STAGE CLIPS $ENFACE_DATA
    python scripts/tune.py STAGE CLIPS $ENFACE_DATA --set weak_share=0.3 --set "redundancy=3"

CLIPS is the validation part of the real footage, with a subfolder for each person. A rule whose row
is no worse than the first has not earned its place. With `--set`, those values are tried instead.
"""

import argparse
import ast
import dataclasses
import logging
import sys
from contextlib import contextmanager
from pathlib import Path

from enface.datasets.listing import media_paths
from enface.enhancement.mask.rules import REMOVAL
from enface.face.landmarks.rules import COVERS
from enface.face.render.rules import VIEW
from enface.face.tracking.rules import PEOPLE, SHOTS, STILLNESS
from enface.hallucination.video.rules import VIDEO
from enface.timeline.sync.rules import MATCH, TRACING

sys.path.append(str(Path(__file__).parents[1] / "benchmarks"))

import tuning_pictures as pictures
import tuning_sounds as sounds

# Each trial takes the clips and the data folder, and gives a function that scores today's rules.
STAGES = {
    "shots": (SHOTS, pictures.shots),
    "people": (PEOPLE, pictures.people),
    "stillness": (STILLNESS, pictures.stillness),
    "covers": (COVERS, pictures.covers),
    "views": (VIEW, pictures.views),
    "video": (VIDEO, pictures.video),
    "match": (MATCH, sounds.match),
    "tracing": (TRACING, sounds.tracing),
    "removal": (REMOVAL, sounds.removal),
}


@contextmanager
def changed(rules, name, value):
    before = getattr(rules, name)
    object.__setattr__(rules, name, value)  # rules are frozen for all but this script
    yield
    object.__setattr__(rules, name, before)


def print_row(*cells):
    words = (f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {' | '.join(words)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("stage", choices=STAGES)
    parser.add_argument("clips", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    rules, trial = STAGES[arguments.stage]
    pairs = (text.split("=") for text in arguments.set)
    changes = [(name, ast.literal_eval(value)) for name, value in pairs] or [
        (field.name, field.metadata["off"]) for field in dataclasses.fields(rules) if field.metadata
    ]
    score = trial(media_paths(arguments.clips), arguments.data)
    shipped = score()
    print_row("rules", *shipped)
    print_row(*["---"] * (len(shipped) + 1))
    print_row("as shipped", *shipped.values())
    for name, value in changes:
        with changed(rules, name, value):
            print_row(f"{name} {value if arguments.set else 'off'}", *score().values())


if __name__ == "__main__":
    main()
