"""Measure the depth tilts of `enface.face.shape.turn` on heads rendered at known yaw.

    python scripts/calibrate_turns.py $ENFACE_DATA

It uses six GRID speakers. The reported results use the others.
"""

import sys
from pathlib import Path

import numpy as np
from scipy.optimize import brentq

import enface
from enface.evaluation.heads import HeadMaker
from enface.face.geometry.rigid import angles_from_rotation
from enface.face.landmarks.finder import find_faces
from enface.face.shape import turn
from enface.face.shape.head import fit_face
from enface.face.shape.model import shipped_model
from enface.media.video import Video

SPEAKERS = ["s2", "s3", "s4", "s5", "s16", "s23"]

data = Path(sys.argv[1])
maker, heads = HeadMaker(data / "ict" / "ict_face.npz"), []
for speaker in SPEAKERS:
    clip = min(data.glob(f"grid/others/{speaker}_*"))
    frames = [frame.pixels for frame in Video(clip)]
    heads.append(maker(frames[::25], enface.track(clip).image_landmarks[::25]))


def landmarks(head, index, yaw):
    faces = find_faces(head.render(index, np.array([yaw, 0, 0])))
    return faces[0].points if faces else None


def rotation(points):
    return fit_face(shipped_model(), points).pose.rotation


def yaw_error(tilt, pairs, yaw):
    turn.READ_YAW, turn.TILT = (0.0, 1.0), (0.0, tilt)
    turns = np.array([rotation(turned) @ front.T for front, turned in pairs])
    return np.median(np.abs(angles_from_rotation(turns)[:, 0])) - yaw


frontal = [(head, k, rotation(landmarks(head, k, 0))) for head in heads for k in range(3)]
print("true yaw, yaw as read, tilt")
for yaw in (15, 30, 38, 45, 52):
    pairs = [
        (front, landmarks(head, k, side)) for head, k, front in frontal for side in (-yaw, yaw)
    ]
    pairs = [pair for pair in pairs if pair[1] is not None]
    tilt = brentq(yaw_error, -0.3, 0.6, args=(pairs, yaw), xtol=0.002)
    print(f"{yaw}, {np.median([turn.read_yaw(turned) for _, turned in pairs]):.1f}, {tilt:.3f}")
