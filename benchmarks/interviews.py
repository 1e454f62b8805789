"""Two lone talkers side by side: each alone for 30 s, and then both as loud.

    python benchmarks/interviews.py FOLDER VIDEO VIDEO... [--room] [--transcribe] [--no-learn]

Each pair of videos, of 45 s or more, gives an interview, which is kept in FOLDER. The listener's
picture is their stillest moment, played back and forth. The voices are mixed digitally. Words are
held against Whisper's on each clean voice.
"""

import argparse
import itertools
import tempfile
import time
from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np
from scipy.io import wavfile
from scipy.signal import fftconvolve

import enface
from enface.evaluation.enhancement.metrics import si_sdr
from enface.lipreading.decoding import word_errors
from enface.media.audio import Sound
from enface.media.writer import VideoWriter

RATE, FPS, SIDE = 16000, 25, 320
ALONE, BOTH, STILL_FRAMES = 30, 15, 6
OVERLAP = slice(2 * ALONE * RATE, None)
REVERBERATION_SECONDS = 0.4


def pictures(path, is_first):
    frames = []
    for frame in itertools.islice(enface.Video(path, fps=FPS), (ALONE + BOTH) * FPS):
        height, width = frame.pixels.shape[:2]
        middle = frame.pixels[:, (width - height) // 2 :][:, :height]
        frames.append(cv2.resize(middle, (SIDE, SIDE), interpolation=cv2.INTER_AREA))
    opening = enface.frontalize_frames(frames, views="mouth").track.lip_opening
    widest = np.lib.stride_tricks.sliding_window_view(opening, STILL_FRAMES).max(axis=1)
    still = frames[np.nanargmin(widest) :][:STILL_FRAMES]
    listening = list(itertools.islice(itertools.cycle(still + still[::-1]), ALONE * FPS))
    alone, both = frames[: ALONE * FPS], frames[ALONE * FPS :]
    return [*alone, *listening, *both] if is_first else [*listening, *alone, *both]


def voice(path, is_first, has_room):
    own = enface.Video(path).sounds()[0].read_mono(RATE, length=(ALONE + BOTH) * RATE)
    if has_room:  # as much reverberant sound as direct
        seconds = np.arange(round(REVERBERATION_SECONDS * RATE)) / RATE
        tail = np.random.default_rng(is_first).normal(size=len(seconds))
        tail *= 1e-3 ** (seconds / REVERBERATION_SECONDS) * (seconds > 0.005)
        own = own + fftconvolve(own, tail / np.linalg.norm(tail))[: len(own)]
    alone, both = np.split(0.04 * own / own[ALONE * RATE :].std(), [ALONE * RATE])
    parts = [alone, 0 * alone, both] if is_first else [0 * alone, alone, both]
    return np.concatenate(parts, dtype=np.float32)


def interview(folder, pair, has_room):
    """Its silent video, its sound, and each person's clean voice."""
    video = folder / f"{pair[0].stem}+{pair[1].stem}.mp4"
    if not video.exists():
        with VideoWriter(video, (SIDE, 2 * SIDE), Fraction(FPS)) as writer:
            for both in zip(*map(pictures, pair, (True, False)), strict=True):
                writer.write(np.hstack(both))
    voices = [voice(path, path is pair[0], has_room) for path in pair]
    wavfile.write(
        sound := video.with_suffix(".room.wav" if has_room else ".wav"), RATE, sum(voices)
    )
    return video, sound, voices


def words_wrong(clip, voices, scratch, whisper):
    turns, wrong, total = enface.speakers(clip, transcribe=True, whisper=whisper).turns, 0, 0
    for face, own in enumerate(voices, 1):
        wavfile.write(path := scratch / "clean.wav", RATE, own)
        truth = enface.transcribe(path, whisper=whisper)[0].text.split()
        found = " ".join(turn.text for turn in turns if turn.face == face).split()
        wrong, total = wrong + word_errors(truth, found), total + len(truth)
    return f"{wrong} of {total}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("videos", type=Path, nargs="+")
    parser.add_argument("--whisper", default="base")
    for flag in ("--room", "--transcribe", "--no-learn"):
        parser.add_argument(flag, action="store_true")
    arguments = parser.parse_args()
    arguments.folder.mkdir(exist_ok=True)
    print("| people | gains in the overlap, dB | alone, dB | seconds | words wrong |")
    print("| --- " * 5 + "|")
    for pair in itertools.combinations(arguments.videos, 2):
        video, sound, voices = interview(arguments.folder, pair, arguments.room)
        with tempfile.TemporaryDirectory() as scratch, enface.Clip(video, audio=sound) as clip:
            started = time.monotonic()
            enface.enhance(clip, scratch, face="all", learn=not arguments.no_learn)
            seconds, gains, alone = time.monotonic() - started, [], []
            for face, own in enumerate(voices, 1):
                found = Sound(Path(scratch, f"face-{face}.wav")).read_mono(RATE, length=len(own))
                before, after = (si_sdr(x[OVERLAP], own[OVERLAP]) for x in (sum(voices), found))
                gains.append(f"{after - before:.1f}")
                alone.append(f"{si_sdr(found[: OVERLAP.start], own[: OVERLAP.start]):.0f}")
            words = arguments.transcribe and words_wrong(
                clip, voices, Path(scratch), arguments.whisper
            )
        cells = video.stem, ", ".join(gains), ", ".join(alone), f"{seconds:.0f}", words or "-"
        print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
