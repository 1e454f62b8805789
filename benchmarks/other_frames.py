"""What a turned frame's view gains from the rest of its clip, on synthetic heads that swing.

    python benchmarks/other_frames.py $ENFACE_DATA

The truth is the same utterance rendered at 0 degrees. Frames count from a turn of 20 degrees.
"""

import sys
from pathlib import Path

import numpy as np

import enface
from enface.evaluation.frontal.zncc import mouth_zncc
from enface.evaluation.heads import HeadMaker
from enface.face.render.renderer import Renderer
from enface.media.video import Video

SPEAKERS, VIEWS = ["s25", "s26", "s27", "s32", "s34"], ["mouth", "face"]


def swinging_heads(data, speakers):
    """For each speaker: a clip, whether each frame is turned, and the true views."""
    maker = HeadMaker(data / "ict/ict_face.npz")
    for speaker in speakers:
        source = [frame.pixels for frame in Video(min(data.glob(f"grid/others/{speaker}_*")))]
        head = maker(source, enface.frontalize_frames(source, views="mouth").track.image_landmarks)
        yaws = 38 * np.sin(np.arange(len(source)) / 8)
        truth = enface.frontalize_frames(head.clip(np.zeros(3)))
        yield enface.Clip(head.clip(yaws[:, None] * [1, 0, 0])), abs(yaws) >= 20, truth


def scores(views, truth, frame):
    """The mouth's ZNCC, and the error of the face's filled pixels in grey levels."""
    miss = np.abs(views.pixels["face"] - truth.face[frame].astype(float)).mean(axis=2)
    filled = views.filled_share("face") * (views.pixels["face"] != 128).any(axis=2)
    zncc = mouth_zncc(views.pixels["mouth"], truth.mouth[frame])
    return zncc, np.average(miss, weights=filled + 1e-9)


def main(data):
    alone, helped = [], []
    for clip, is_turned, truth in swinging_heads(data, SPEAKERS):
        motion = clip.follow()
        render = Renderer(motion.model, motion.identity, motion.usual_shape, clip.settings, VIEWS)
        for (frame, views), state in zip(clip.views(motion, VIEWS), motion.states(), strict=True):
            if is_turned[frame.index]:
                alone.append(scores(render(frame.picture, state), truth, frame.index))
                helped.append(scores(views, truth, frame.index))
    print("| a frame | the mouth's ZNCC | error of the filled pixels, in grey levels |")
    print("| --- | --- | --- |")
    for name, rows in (("alone", alone), ("with the others", helped)):
        print("| {} | {:.3f} | {:.1f} |".format(name, *np.mean(rows, axis=0)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
