"""Restoring video as video, beside restoring each frame alone.

    python benchmarks/hallucination_video.py CLIPS

Each real clip of over 2.9 s is cut square around its face, at 160 pixels from brow to chin. Its
first half makes the gallery, and some of the rest is shrunk 8 times. PSNR is over the face's
square. Flicker is the RMS change of the error from frame to frame, along the true motion.
"""

import argparse
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

import enface
from enface.datasets.raw import read_videos
from enface.evaluation.hallucination.contestants import psnr
from enface.hallucination.pictures import enlarge, to_bytes
from enface.media.encoding import PictureEncoder
from enface.media.video import Video

SIDE, FACE, SCALE, FRAMES, LEAST_FRAMES = 320, 160, 8, 20, 73
ON_FACE = np.s_[:, 70:250, 70:250]


def close_up(path):
    track = enface.track(path, fps=25)
    zoom = FACE / 160 / np.nanmedian(track.scale)
    if len(track) < LEAST_FRAMES or zoom > 1.7:  # much enlarged, it would hold no detail to restore
        return None
    x, y = np.nanmedian(track.position, axis=0)
    move = np.array([[1, 0, SIDE / 2 - zoom * x], [0, 1, SIDE / 2 - zoom * y]])
    method = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    sized = (cv2.resize(f.pixels, None, None, zoom, zoom, method) for f in Video(path, fps=25))
    return np.array(
        [
            cv2.warpAffine(f, move.round(), (SIDE, SIDE), borderMode=cv2.BORDER_REPLICATE)
            for f in sized
        ]
    )


def save(path, frames):
    """Without loss."""
    with av.open(path, "w") as file:
        encoder = PictureEncoder(file, frames[0].shape, Fraction(25), lossless=True)
        for frame in frames:
            file.mux(encoder.encode(frame))
        file.mux(encoder.flush())
    return path


def save_compressed(path, frames):
    """H.264 at the encoder's default quality."""
    with av.open(path, "w") as file:
        stream = file.add_stream(
            "libx264", 25, {"crf": "23"}, width=SIDE // SCALE, height=SIDE // SCALE
        )
        for frame in frames:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
        file.mux(stream.encode(None))
    return path


def flicker(result, truth):
    grey = [cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in truth]
    errors, grid = (
        result.astype(np.float32) - truth,
        np.indices((SIDE, SIDE), np.float32)[::-1].transpose(1, 2, 0),
    )
    flow = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    changes = [
        errors[k]
        - cv2.remap(
            errors[k - 1], grid + flow.calc(grey[k], grey[k - 1], None), None, cv2.INTER_CUBIC
        )
        for k in range(1, len(truth))
    ]
    return np.sqrt(np.mean(np.square(changes)[ON_FACE]))


def alone(frame, gallery):
    try:
        return enface.hallucinate(frame, gallery, scale=SCALE).image
    except enface.NoFaceError:
        return to_bytes(enlarge(frame, SCALE))


def trial(frames, folder, compressed, ways=("bicubic", "each frame alone", "as video")):
    gallery = enface.build_gallery(save(folder / "close.mkv", frames[: len(frames) // 2]))
    truth = frames[-FRAMES:]
    tiny = [cv2.resize(f, (SIDE // SCALE,) * 2, interpolation=cv2.INTER_AREA) for f in truth]
    source = (
        save_compressed(folder / "tiny.mp4", tiny)
        if compressed
        else save(folder / "tiny.mkv", tiny)
    )

    def as_video():
        enface.hallucinate_each(source, gallery, folder / "out.mkv", scale=SCALE, overwrite=True)
        return [frame.pixels for frame in Video(folder / "out.mkv")]

    restorers = {
        "bicubic": lambda: [to_bytes(enlarge(f.pixels, SCALE)) for f in Video(source)],
        "each frame alone": lambda: [alone(f.pixels, gallery) for f in Video(source)],
        "as video": as_video,
    }
    for name in ways:
        started = time.perf_counter()
        result = np.array(restorers[name]())
        seconds = time.perf_counter() - started
        yield name, (psnr(result[ON_FACE], truth[ON_FACE]), flicker(result, truth), seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("clips", type=Path)
    parser.add_argument("--count", type=int, default=6)
    arguments = parser.parse_args()
    one_each = {example.path.parent: example.path for example in read_videos(arguments.clips)}
    usable = (frames for path in one_each.values() if (frames := close_up(path)) is not None)
    scores = defaultdict(list)
    for frames, _ in zip(usable, range(arguments.count), strict=False):
        for compressed in (False, True):
            # A clip that gives no gallery is named, and left out.
            with tempfile.TemporaryDirectory() as folder, suppress(enface.InputError):
                for name, values in trial(frames, Path(folder), compressed):
                    scores["H.264" if compressed else "lossless", name].append(values)
    print("| input | restored | clips | PSNR | flicker | frames a second |\n" + "| --- " * 6 + "|")
    for (kind, name), values in scores.items():
        decibels, change, seconds = np.mean(values, axis=0)
        print(
            f"| {kind} | {name} | {len(values)} | {decibels:.2f} | {change:.2f} | "
            f"{FRAMES / seconds:.1f} |"
        )


if __name__ == "__main__":
    main()
