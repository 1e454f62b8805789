"""What a turned frame's view gains from the rest of its clip, on synthetic heads that swing.

    python benchmarks/other_frames.py $ENFACE_DATA

The truth is the same utterance rendered at 0 degrees. Frames count from a turn of 20 degrees.
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

import enface
from enface.clip import Clip
from enface.evaluation.frontal.zncc import mouth_zncc
from enface.evaluation.heads import HeadMaker
from enface.face.render.depth import usual_depth
from enface.face.render.renderer import Renderer
from enface.media.video import Video

SPEAKERS, VIEWS = ["s25", "s26", "s27", "s32", "s34"], ["mouth", "face"]

data = Path(sys.argv[1])
maker, scores = HeadMaker(data / "ict/ict_face.npz"), defaultdict(list)
for speaker in SPEAKERS:
    source = [frame.pixels for frame in Video(min(data.glob(f"grid/others/{speaker}_*")))]
    head = maker(source, enface.frontalize_frames(source, views="mouth").track.image_landmarks)
    yaws = 38 * np.sin(np.arange(len(source)) / 8)
    truth = enface.frontalize_frames(head.clip(np.zeros(3)))
    with Clip(head.clip(yaws[:, None] * [1, 0, 0])) as clip:
        motion = clip.follow()
        depth = usual_depth(motion.model)
        render = Renderer(
            motion.model, motion.identity, motion.usual_shape, clip.settings, VIEWS, depth
        )
        for (frame, helped), state in zip(clip.views(motion, VIEWS), motion.states(), strict=True):
            if abs(yaws[frame.index]) < 20:
                continue
            for name, views in (
                ("alone", render(frame.picture, state)),
                ("with the others", helped),
            ):
                miss = np.abs(views.pixels["face"] - truth.face[frame.index].astype(float))
                filled = views.filled["face"] * (views.pixels["face"] != 128).any(axis=2)
                zncc = mouth_zncc(views.pixels["mouth"], truth.mouth[frame.index])
                scores[name].append([zncc, np.average(miss.mean(axis=2), weights=filled)])

print(
    "| a frame | the mouth's ZNCC | error of the filled pixels, in grey levels |\n"
    + "| --- " * 3
    + "|"
)
for name, rows in scores.items():
    print("| {} | {:.3f} | {:.1f} |".format(name, *np.mean(rows, axis=0)))
