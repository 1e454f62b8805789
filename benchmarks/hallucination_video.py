"""Face super-resolution in a wide shot from the same video's close-ups, beside Lanczos.

    python benchmarks/hallucination_video.py FOLDER VIDEO VIDEO... [--lips] [--strangers]

Each video shows one talker, for 4 s or more. It gives a show with sound, in H.264 at crf 20, which
is kept in FOLDER: up to 3 s of the next talker's close-up, up to 8 s of their own, and then their
last 4 s, or their last third, shrunk four times. PSNR is over the face's box. Flicker is the RMS
change of the error between frames, along the motion. `--lips` also scores lip sync and closed
mouths. `--strangers` leaves the talker's own close-up out, so that no photo should be used.
"""

import argparse
import itertools
import tempfile
from collections import deque
from dataclasses import dataclass
from pathlib import Path

import av
import cv2
import numpy as np
from scipy.io import wavfile

import enface
from enface.evaluation.hallucination.contestants import psnr

SCALE = 4
FPS = 25
RATE = 16000  # Hz
LARGEST_SIDE = 384  # pixels
OTHER_FRAMES = 75
OWN_FRAMES = 200
WIDE_FRAMES = 100
GAP_FRAMES = 12  # at least, between the end of the close-up and the start of the wide shot


@dataclass
class Shot:
    """Some frames of a recording, cut to a square, with their sound."""

    frames: np.ndarray
    sound: np.ndarray

    @classmethod
    def of(cls, path, numbered_frames, side):
        numbers, frames = zip(*numbered_frames, strict=True)
        start, length = (count * RATE // FPS for count in (numbers[0], len(numbers)))
        sound = enface.Video(path).sounds()[0].read_mono(RATE, length=start + length)[start:]
        return cls(np.array([square(frame.pixels, side) for frame in frames]), sound)

    def shrunk(self):
        side = self.frames.shape[1]
        margins = [(margin(side),) * 2] * 2 + [(0, 0)]
        small = (square(frame, side // SCALE) for frame in self.frames)
        return Shot(np.array([np.pad(f, margins, constant_values=70) for f in small]), self.sound)


def square(pixels, side):
    height, width = pixels.shape[:2]
    middle = pixels[:, (width - height) // 2 :][:, :height]
    return cv2.resize(middle, (side, side), interpolation=cv2.INTER_AREA)


def margin(side):
    return (side - side // SCALE) // 2


def first_shot(path, frames, side):
    return Shot.of(path, itertools.islice(enumerate(enface.Video(path, fps=FPS)), frames), side)


def last_shot(path):
    """The truth of the wide shot, and how many frames come before it."""
    video = enface.Video(path, fps=FPS)
    last = deque(enumerate(video), WIDE_FRAMES)
    last = list(last)[-((last[-1][0] + 1) // 3) :]
    return Shot.of(path, last, min(LARGEST_SIDE, video.shape[0] // 8 * 8)), last[0][0]


def write_show(target, shots):
    side = shots[0].frames.shape[1]
    with av.open(target, "w") as file:
        picture = file.add_stream("libx264", FPS, {"crf": "20"}, width=side, height=side)
        sound = file.add_stream("aac", RATE, layout="mono")
        for frame in itertools.chain(*(shot.frames for shot in shots)):
            file.mux(picture.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
        samples = np.concatenate([shot.sound for shot in shots])[None].astype(np.float32)
        block = av.AudioFrame.from_ndarray(samples, "fltp", "mono")
        block.sample_rate, block.pts = RATE, 0
        file.mux([*picture.encode(None), *sound.encode(block), *sound.encode(None)])


def make_show(folder, path, other, *, has_own=True):
    """The show's file, the wide shot's truth, and how long the other talker is seen, in seconds."""
    truth, before = last_shot(path)
    side = truth.frames.shape[1]
    shots = [first_shot(other, OTHER_FRAMES, side)]
    show = folder / f"{path.stem}-{'after' if has_own else 'only'}-{other.stem}.mp4"
    if not show.exists():
        own = [first_shot(path, min(OWN_FRAMES, before - GAP_FRAMES), side)] if has_own else []
        write_show(show, [*shots, *own, truth.shrunk()])
    return show, truth, len(shots[0].frames) / FPS


def wide_shot(path, truth, enlarged=lambda pixels: pixels):
    count, side = truth.frames.shape[:2]
    inside = slice(SCALE * margin(side), SCALE * margin(side) + side)
    frames = deque(enface.Video(path), count)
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


def lip_scores(results, truth, is_shut, scratch):
    wavfile.write(sound := scratch / "sound.wav", RATE, truth.sound)
    syncs, stays_shut = [], []
    for result in results:
        with enface.Clip(result, audio=sound) as clip:
            syncs.append(enface.sync(clip).score)
            stays_shut.append(np.sum(enface.track(clip).lip_opening[is_shut] < 1.5))
    return {"sync": syncs, f"still shut, of {is_shut.sum()}": stays_shut}


def is_mixed_up(face, other_seconds):
    """Whether a face drew on any photo from across the cut between the two talkers."""
    cut = other_seconds - 0.5 / FPS
    times = (float(source.photo.partition("@")[2].removesuffix("s")) for source in face.sources)
    return any((time < cut) != (face.span[0] < cut) for time in times)


def trial(folder, path, other, *, lips=False, has_own=True):
    """The scores by name. Where there are two values, they are ours and Lanczos's."""
    show, truth, other_seconds = make_show(folder, path, other, has_own=has_own)
    with tempfile.TemporaryDirectory() as scratch:
        with enface.Clip(show, threads=1) as clip:
            (file,) = enface.hallucinate_each(clip, None, Path(scratch, "out.mp4"), scale=SCALE)
        mixed = [face.span for face in file.faces if is_mixed_up(face, other_seconds)]
        scores = {"faces with the other talker's photos": [len(mixed)]}
        scores |= {f"one of them from {start} s to": [end] for start, end in mixed}
        if not has_own:
            return scores
        plain = wide_shot(show, truth, lanczos)
        results = plain if file.error else wide_shot(file.target, truth), plain
        track = enface.frontalize_frames(truth.frames, views="mouth").track
        if lips:
            scores |= lip_scores(results, truth, track.lip_opening < 1, Path(scratch))
    box = face_box(track)
    each = np.array([list(map(psnr, result[box], truth.frames[box])) for result in results])
    return {
        "face": [truth.frames[box].shape[1] // SCALE],
        "PSNR": each.mean(axis=1),
        "gain": [np.mean(each[0] - each[1])],
        "least gain": [np.min(each[0] - each[1])],
        "flicker": [flicker(result, truth.frames, box) for result in results],
        **scores,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("videos", type=Path, nargs="+")
    parser.add_argument("--lips", action="store_true")
    parser.add_argument("--strangers", action="store_true")
    arguments = parser.parse_args()
    arguments.folder.mkdir(exist_ok=True)
    for path, other in itertools.pairwise([*arguments.videos, arguments.videos[0]]):
        scores = trial(
            arguments.folder, path, other, lips=arguments.lips, has_own=not arguments.strangers
        )
        cells = (f"{name} {' / '.join(f'{v:.4g}' for v in own)}" for name, own in scores.items())
        print(f"{path.stem}:", ", ".join(cells), flush=True)


if __name__ == "__main__":
    main()
