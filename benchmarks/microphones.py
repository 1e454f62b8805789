"""What the cover model makes of a real microphone and a real beard.

    python benchmarks/microphones.py VIDEO

VIDEO is supplemental/captions/stand_up/orig_sub.mp4 of looking-to-listen.github.io, with two
comedians. The stretches are model-labelled, from every fifth frame. The faces are so small that
their confidence is low anyway, so the cover model's own verdict is given too, frame by frame.
"""

import sys

import numpy as np

import enface
from enface.core.arrays import ramp
from enface.face.landmarks.rules import COVERS
from enface.face.lips.features import trusted
from enface.face.shape.model import shipped_model
from enface.face.tracking.tracker import FaceTracker

SIDES = ("left", "right")
STRETCHES = {
    "a beard, and no microphone": ("left", range(600)),
    "a microphone at the chin": ("right", range(375)),
    "a microphone over a corner of the lips": ("right", range(375, 475)),
    "a microphone over much of the lower lip": ("right", range(475, 575)),
}
MOST_DEGREES = 40
DOUBTED = 0.4


def main(path):
    with enface.Clip(path) as clip:
        tracks = {side: enface.track(clip, face=side) for side in SIDES}
        odds, middle = {side: np.zeros(len(clip.times)) for side in SIDES}, clip.shape[1] / 2
    for seen in FaceTracker(shipped_model().appearance).follow(enface.Video(path)):
        odds[SIDES[int(seen.mesh.crop.x > middle)]][seen.index] = seen.mesh.cover
    print("| stretch | frames | taken for covered | confidence under 0.4 |\n" + "| --- " * 4 + "|")
    for name, (side, frames) in STRETCHES.items():
        own = [k for k in frames if np.hypot(*tracks[side].angles[k, :2]) < MOST_DEGREES]
        covered = ramp(odds[side][own], *COVERS.doubted_log_odds) < DOUBTED
        doubted = ~trusted(tracks[side])[own]
        print(f"| {name} | {len(own)} | {covered.mean():.0%} | {doubted.mean():.0%} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
