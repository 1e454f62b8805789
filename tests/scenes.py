"""Synthetic clips of two public-domain portraits from our dependencies, and file readers."""

from functools import cache

import av
import cv2
import numpy as np
from matplotlib import cbook
from scipy.signal import chirp, correlate

from enface.frontal.demo.api import portrait
from enface.frontal.demo.puppet import Puppet
from enface.media.image import read_image

RATE = 16000
PIECE = 20  # frames, in the videos of the fixture `encode`
PHASE = 2 * np.pi * np.arange(50) / 50
ANGLES = np.column_stack([22 * np.sin(PHASE), 6 * np.sin(2 * PHASE), 10 * np.sin(PHASE + 1)])
OPENING = 4 * np.sin(5 * PHASE)


def other_portrait():
    """Grace Hopper, with her face where the astronaut's is, at the same size."""
    photo = read_image(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False))
    move = np.array([[0.52, 0, 38], [0, 0.52, 8]])
    return cv2.warpAffine(
        cv2.blur(photo, (2, 2)), move, (360, 288), borderMode=cv2.BORDER_REPLICATE
    )


@cache
def puppet(other=False):
    return Puppet(other_portrait() if other else portrait())


@cache
def talking_frames(other=False):
    return [puppet(other).render(a, opening=o) for a, o in zip(ANGLES, OPENING, strict=True)]


def covered(frames, centre, span):
    """With a grey card that slides over the point `centre` for the frames in the range `span`."""
    frames = [frame.copy() for frame in frames]
    for k in span:
        x, y = np.round(centre).astype(int) + np.array([0, 12 * max(span[3] - k, k - span[-4], 0)])
        frames[k][y - 16 : y + 24, x - 40 : x + 40] = 170
    return frames


def sweeps(seconds):
    """A sound whose correlation with itself has one sharp peak."""
    time = np.arange(round(seconds * RATE)) / RATE
    return (0.4 * chirp(time, 200, seconds, 3500)).astype(np.float32)


def write_clip(path, frames, sound=None):
    with av.open(str(path), "w") as file:
        height, width = frames[0].shape[:2]
        picture = file.add_stream("libx264", 25, {"crf": "12"}, width=width, height=height)
        if sound is not None:
            track = file.add_stream("aac", RATE, layout="mono")
            samples = av.AudioFrame.from_ndarray(sound[None], format="flt", layout="mono")
            samples.sample_rate, samples.pts = RATE, 0
            file.mux(track.encode(samples) + track.encode(None))
        for frame in frames:
            file.mux(picture.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
        file.mux(picture.encode(None))
    return path


def read_frames(path):
    """The pictures and their timestamps."""
    with av.open(f"file:{path}") as file:
        frames = list(file.decode(video=0))
        return np.array([f.to_ndarray(format="rgb24") for f in frames]), np.array(
            [f.time for f in frames]
        )


def read_sound(path):
    """The samples as a naive reader gets them, ignoring all timestamps."""
    resampler = av.AudioResampler("flt", "mono", RATE)
    with av.open(f"file:{path}") as file:
        parts = [part for frame in file.decode(audio=0) for part in resampler.resample(frame)]
    return np.concatenate([part.to_ndarray()[0] for part in parts])


def lag_seconds(sound, reference):
    """How much later `sound` is."""
    return (correlate(sound, reference, method="fft").argmax() - len(reference) + 1) / RATE


def read_poses(folder):
    return np.genfromtxt(folder / "pose.csv", delimiter=",", names=True, ndmin=1)


def likeness(first, second):
    """The correlation of two pictures' brightness."""
    grey = [cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY).ravel() for picture in (first, second)]
    return np.corrcoef(*grey)[0, 1]
