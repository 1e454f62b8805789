"""Made-up dialogues and edited shows of real talkers, with the truth of who speaks.

In a dialogue two people are shown side by side, both talking, and are heard in turns. A show has
five shots in random order: each of two people speaking, a cutaway, one of them listening, and the
other talking under a stranger's voice. Each picture gets several sounds. Half of those put all
voices in one simulated room with noise, so that microphones tell less about who speaks.
"""

import itertools
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from scipy.io import wavfile
from scipy.signal import fftconvolve

import enface
from enface.datasets.sounds import read_clip_sound
from enface.media.writer import VideoWriter
from enface.timeline.sync.predictor import load_predictor

RATE, FPS, SIDE = 16000, 25, 224
SAMPLES_A_FRAME = RATE // FPS
LEAST_FRAMES, EXCERPT_FRAMES, STILL_FRAMES = 105, 250, 5
WIDEST_MM = 450  # of a tile. In a wide shot at this size, no lips could be seen.
SOUNDS_A_PICTURE = 4
TURN_SECONDS = (1.8, 3.2)


@dataclass(frozen=True, eq=False)
class Talk:
    """Up to ten seconds of one person. `still` is where their lips are at rest."""

    person: str
    frames: list
    samples: np.ndarray
    still: int

    def sound(self, first, stop):
        return self.samples[first * SAMPLES_A_FRAME : stop * SAMPLES_A_FRAME]


@dataclass(frozen=True)
class Case:
    """For each 20 ms: the `speaker` (or ""), and the `kind` of moment.

    `shown` has each person's places in the picture, as a time and whether it is on the right.
    """

    video: Path
    sound: Path
    speaker: np.ndarray
    kind: np.ndarray
    shown: dict


def read_talks(video):
    """A clip in a folder is that folder's person. A long recording gives up to three excerpts."""
    with enface.Clip(video, fps=FPS) as clip:
        if len(clip.times) < LEAST_FRAMES or not clip.people:
            return
        track = enface.track(clip)
        samples, is_long = read_clip_sound(clip), len(clip.times) > 2 * EXCERPT_FRAMES - 10
        height, width = clip.shape[:2]
        side = min(height, width, int(WIDEST_MM * np.nanmedian(track.scale)))
        corner = np.nanmedian(track.position, axis=0) - side / 2
        left, top = np.clip(corner, 0, [width - side, height - side]).astype(int)
        frames = [
            cv2.resize(
                frame.pixels[top : top + side, left : left + side],
                (SIDE, SIDE),
                interpolation=cv2.INTER_AREA,
            )
            for frame in itertools.islice(clip.frames(), 3 * EXCERPT_FRAMES)
        ]
    length = min(len(frames), len(samples) // SAMPLES_A_FRAME)
    for first in range(0, length - LEAST_FRAMES + 1, EXCERPT_FRAMES):
        stop = min(first + EXCERPT_FRAMES, length)
        own = samples[first * SAMPLES_A_FRAME : stop * SAMPLES_A_FRAME]
        opening = np.lib.stride_tricks.sliding_window_view(
            track.lip_opening[first:stop], STILL_FRAMES
        )
        still = int(np.nanargmin(np.ptp(opening, axis=1) + opening.max(axis=1)))
        person = video.stem.lower().removeprefix("uncrop_") if is_long else video.parent.name
        yield Talk(person, frames[first:stop], own * 0.04 / own.std(), still)


@cache
def speech_of(talk):
    """For each frame, whether it is spoken in."""
    return load_predictor().predict([talk.samples]).audible_speech() > 0.5


def written(path, frames):
    if not path.exists():
        with VideoWriter(path, frames[0].shape[:2], Fraction(FPS)) as writer:
            for frame in frames:
                writer.write(frame)
    return path


def case_of(video, number, parts, shown, rng):
    """Each part is a talk, its first frame and its stop, and the kind of moment."""
    samples = np.concatenate([talk.sound(first, stop) for talk, first, stop, _ in parts])
    if number % 2:
        seconds = np.arange(RATE // 3) / RATE
        tail = rng.normal(size=len(seconds)) * 1e-3 ** (3 * seconds) * (seconds > 0.005)
        samples = samples + 0.5 * fftconvolve(samples, tail / np.linalg.norm(tail))[: len(samples)]
        samples += rng.normal(0, samples.std() / 10, len(samples))
    wavfile.write(sound := video.with_suffix(f".{number}.wav"), RATE, samples.astype(np.float32))
    speaker = [np.where(speech_of(t)[2 * a : 2 * b], t.person, "") for t, a, b, _ in parts]
    kind = [np.full(2 * (stop - first), kind) for _, first, stop, kind in parts]
    return Case(video, sound, np.concatenate(speaker), np.concatenate(kind), shown)


def dialogue(path, pair, rng):
    length = min(len(talk.frames) for talk in pair)
    video = written(path, [np.hstack([talk.frames[k] for talk in pair]) for k in range(length)])
    shown = {talk.person: [(length / FPS / 2, talk is pair[1])] for talk in pair}
    for number in range(SOUNDS_A_PICTURE):
        changes = np.cumsum(rng.uniform(*TURN_SECONDS, 8) * FPS).astype(int)
        edges = [0, *changes[changes < length - FPS], length]
        parts = [
            (pair[(turn + number // 2) % 2], first, stop, "both move")
            for turn, (first, stop) in enumerate(itertools.pairwise(edges))
        ]
        yield case_of(video, number, parts, shown, rng)


def show(path, one, other, strangers, rng):
    rest = min(len(talk.frames) for talk in (one, other)) * 2 // 5
    seen = {talk: len(talk.frames) - rest for talk in (one, other)}
    still = other.frames[other.still :][:STILL_FRAMES]
    scenery = cv2.resize(rng.integers(0, 255, (6, 6, 3), np.uint8), (SIDE, SIDE))
    shots = [
        (one, one.frames[: seen[one]]),
        (other, other.frames[: seen[other]]),
        (None, [np.roll(scenery, k, axis=1) for k in range(rest)]),
        (other, list(itertools.islice(itertools.cycle(still + still[::-1]), rest))),
        (one, one.frames[seen[one] :][::-1]),  # backwards, or it would match the cutaway
    ]
    order = rng.permutation(len(shots))
    while any(shots[a][0] is shots[b][0] for a, b in itertools.pairwise(order)):
        order = rng.permutation(len(shots))
    video, shown, start = written(path, [f for k in order for f in shots[k][1]]), {}, 0
    for talk, frames in (shots[k] for k in order):
        if talk:
            shown.setdefault(talk.person, []).append(((start + len(frames) / 2) / FPS, False))
        start += len(frames)
    for number in range(SOUNDS_A_PICTURE):
        stranger = strangers[rng.integers(len(strangers))]
        half = min(len(stranger.frames) // 2, rest)
        aside = (one, other)[number // 2]
        parts = [
            [(one, 0, seen[one], "seen")],
            [(other, 0, seen[other], "seen")],
            [(aside, seen[aside], seen[aside] + rest, "cutaway")],
            [(stranger, 0, half, "unseen"), (SILENCE, 0, rest - half, "")],
            [(stranger, half, 2 * half, "unseen"), (SILENCE, 0, rest - half, "")],
        ]
        yield case_of(video, number, [part for k in order for part in parts[k]], shown, rng)


SILENCE = Talk("", [], np.zeros(EXCERPT_FRAMES * SAMPLES_A_FRAME, np.float32), 0)


def make_cases(folder, videos, pictures):
    """So many pictures of each kind, which are kept in the folder."""
    talks, rng = [talk for video in videos for talk in read_talks(video)], np.random.default_rng(0)
    pairs = [(a, b) for a, b in itertools.combinations(talks, 2) if a.person != b.person]
    folder.mkdir(exist_ok=True)
    for number, place in enumerate(rng.permutation(len(pairs))[: 2 * pictures]):
        one, other = pairs[place][:: rng.choice([1, -1])]
        if number % 2:
            strangers = [talk for talk in talks if talk.person not in (one.person, other.person)]
            yield from show(folder / f"show-{number}.mp4", one, other, strangers, rng)
        else:
            yield from dialogue(folder / f"dialogue-{number}.mp4", (one, other), rng)


def face_numbers(clip, case):
    """The numbers that the tracker gave each person."""

    def is_there(person, time, on_right):
        is_on = any(start <= time < end for start, end in person.spans(1 / FPS, bridged=1.0))
        return is_on and (person.x > SIDE) == on_right

    return {
        name: {k for k, p in enumerate(clip.people, 1) if any(is_there(p, *at) for at in places)}
        for name, places in case.shown.items()
    }
