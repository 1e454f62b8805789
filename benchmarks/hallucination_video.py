"""Restoring a wide shot from the same video's close-ups, beside Lanczos.

    python benchmarks/hallucination_video.py FOLDER VIDEO VIDEO...

Each lone talker, of 20 s or more, gives a show in H.264 at crf 20, which is kept in FOLDER: 3 s of
the next one's close-up, 8 s of their own, and their last 4 s shrunk four times. PSNR
is over the face's box. Flicker is the RMS change of the error between frames, along the motion.
"""

import argparse
import itertools
import tempfile
import time
from collections import deque
from pathlib import Path

import av
import cv2
import numpy as np
from scipy.io import wavfile

import enface
from enface.evaluation.hallucination.contestants import psnr

SIDE, SCALE, FPS, RATE = 384, 4, 25, 16000
STRANGER_FRAMES, OWN_FRAMES, WIDE_FRAMES = 75, 200, 100
CORNER = (SIDE - SIDE // SCALE) // 2


def squares(path):
    for frame in enface.Video(path, fps=FPS):
        height, width = frame.pixels.shape[:2]
        middle = frame.pixels[:, (width - height) // 2 :][:, :height]
        yield cv2.resize(middle, (SIDE, SIDE), interpolation=cv2.INTER_AREA)


def last_frames(path):
    """The number of the first of the wide shot's frames, and those."""
    numbers, frames = zip(*deque(enumerate(squares(path)), WIDE_FRAMES), strict=True)
    return numbers[0], np.array(frames)


def make_show(target, path, stranger):
    small = (
        cv2.resize(frame, None, None, 1 / SCALE, 1 / SCALE, cv2.INTER_AREA)
        for frame in last_frames(path)[1]
    )
    wide = (np.pad(f, [(CORNER, CORNER)] * 2 + [(0, 0)], constant_values=70) for f in small)
    close = map(itertools.islice, map(squares, (stranger, path)), (STRANGER_FRAMES, OWN_FRAMES))
    with av.open(target, "w") as file:
        stream = file.add_stream("libx264", FPS, {"crf": "20"}, width=SIDE, height=SIDE)
        for frame in itertools.chain(*close, wide):
            file.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
        file.mux(stream.encode(None))


def wide_shot(path, enlarged=lambda pixels: pixels):
    inside = slice(SCALE * CORNER, SCALE * CORNER + SIDE)
    frames = itertools.islice(enface.Video(path), STRANGER_FRAMES + OWN_FRAMES, None)
    return np.array([enlarged(frame.pixels)[inside, inside] for frame in frames])


def lanczos(pixels):
    return cv2.resize(pixels, None, None, SCALE, SCALE, cv2.INTER_LANCZOS4)


def face_box(track):
    points = track.image_landmarks[track.found, :, :2]
    (left, top), (right, bottom) = (
        np.median(edge(points, axis=1), axis=0).astype(int) for edge in (np.min, np.max)
    )
    return np.s_[..., top:bottom, left:right, :]


def flicker(result, truth, box):
    grey = [cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in truth]
    errors, grid = result.astype(np.float32) - truth, np.dstack(np.indices(grey[0].shape)[::-1])
    flow, changes = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM), []
    for k in range(1, len(truth)):
        places = (grid + flow.calc(grey[k], grey[k - 1], None)).astype(np.float32)
        changes.append((errors[k] - cv2.remap(errors[k - 1], places, None, cv2.INTER_CUBIC))[box])
    return np.sqrt(np.mean(np.square(changes)))


def trial(folder, path, stranger):
    """Each score as a pair: ours, and Lanczos's."""
    if not (show := folder / f"{path.stem}-show.mp4").exists():
        make_show(show, path, stranger)
    first, truth = last_frames(path)
    true_track = enface.frontalize_frames(truth, views="mouth").track
    box, is_shut, marks = face_box(true_track), true_track.lip_opening < 1, {}

    def note(stage, done, total):
        if stage == "restoring frames":
            marks[done] = time.monotonic()

    with tempfile.TemporaryDirectory() as scratch:
        output, sound = Path(scratch, "out.mp4"), Path(scratch, "sound.wav")
        enface.hallucinate_each(show, None, output, scale=SCALE, progress=note)
        results = wide_shot(output), wide_shot(show, lanczos)
        samples = enface.Video(path).sounds()[0].read_mono(RATE)
        wavfile.write(sound, RATE, samples[first * RATE // FPS :])
        syncs, stays_shut = [], []
        for result in results:
            with enface.Clip(result, audio=sound) as clip:
                syncs.append(enface.sync(clip).score)
                stays_shut.append(np.sum(enface.track(clip).lip_opening[is_shut] < 1.5))
    each = np.array([list(map(psnr, result[box], truth[box])) for result in results])
    seconds = marks[max(marks)] - marks[max(marks) - WIDE_FRAMES]
    return {
        "PSNR": each.mean(axis=1),
        "least gain": [np.min(each[0] - each[1])],
        "flicker": [flicker(result, truth, box) for result in results],
        "sync": syncs,
        f"still shut, of {is_shut.sum()}": stays_shut,
        "frames a second": [WIDE_FRAMES / seconds],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("videos", type=Path, nargs="+")
    arguments = parser.parse_args()
    arguments.folder.mkdir(exist_ok=True)
    for path, stranger in itertools.pairwise([*arguments.videos, arguments.videos[0]]):
        scores = trial(arguments.folder, path, stranger)
        cells = (f"{name} {' / '.join(f'{v:.4g}' for v in own)}" for name, own in scores.items())
        print(f"{path.stem}:", ", ".join(cells), flush=True)


if __name__ == "__main__":
    main()
