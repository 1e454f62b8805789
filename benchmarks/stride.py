"""What is lost if the landmark network runs on one frame in several, with optical flow between.

    python benchmarks/stride.py $ENFACE_DATA CLIPS [--lrw LRW]

The swinging heads are those of other_frames.py, and the shaken pictures those of steadiness.py.
Real clips have no true view, so theirs are compared with those of the network on every frame.
"""

import argparse
from pathlib import Path

import numpy as np
from other_frames import SPEAKERS, swinging_heads
from steadiness import moving_still, shake

import enface
from enface.datasets.layouts.lrw import word_of_path
from enface.datasets.sounds import read_clip_sound
from enface.evaluation.frontal import probes
from enface.evaluation.frontal.zncc import mouth_zncc
from enface.face.geometry.sampling import grey
from enface.media.video import Video

STRIDES = (1, 2, 3, 4)


def tracked(source, stride):
    """The mouth views and the poses."""
    with enface.Clip(source, threads=1) as clip:
        clip._footage.stride = stride
        motion = clip.fit(clip.choose())
        return [views.pixels["mouth"] for _, views in clip.views(motion, "mouth")], motion.poses


def row(name, values, digits=3):
    print(f"| {name} | " + " | ".join(f"{value:.{digits}f}" for value in values) + " |", flush=True)


def synthetic(data):
    znccs, shakes, rng = [], [], np.random.default_rng(0)
    for clip, is_turned, truth in swinging_heads(data, SPEAKERS):
        frames = list(clip.frames())
        views = [tracked(frames, stride)[0] for stride in STRIDES]
        for k in np.flatnonzero(is_turned):
            znccs.append([mouth_zncc(own[k], truth.mouth[k]) for own in views])
    row("ZNCC of heads turned by 20 to 38° with their frontal render", np.mean(znccs, axis=0))
    for speaker in SPEAKERS:
        photo = next(iter(Video(min(data.glob(f"grid/others/{speaker}_*"))))).pixels
        videos = [list(moving_still(photo, rng, jolts)) for jolts in (0, 2)]
        shakes.append([[shake(tracked(v, stride)[0])[0] for stride in STRIDES] for v in videos])
    for name, values in zip(("sway", "sway and jolts"), np.mean(shakes, axis=0), strict=True):
        row(f"shake under {name}, pixels", values)


def real(clips):
    znccs, angles, lost = [], [], []
    for path in sorted(clips.rglob("*.mp4")):
        results = [tracked(path, stride) for stride in STRIDES]
        every_view, every_pose = results[0]
        lost += list(np.transpose([poses.found != every_pose.found for _, poses in results]))
        for k in np.flatnonzero(every_pose.confidence > 0.5):
            znccs.append([mouth_zncc(views[k], every_view[k]) for views, _ in results])
            angles.append([abs(own.angles[k] - every_pose.angles[k]).max() for _, own in results])
    row("real clips: ZNCC with the first column, mean", np.mean(znccs, axis=0))
    row("the same, 1st percentile", np.percentile(znccs, 1, axis=0))
    row("difference in the angle that differs most, °, mean", np.nanmean(angles, axis=0), 2)
    row("the same, 99th percentile", np.nanpercentile(angles, 99, axis=0), 2)
    row("frames that differ in whether a face is found, %", 100 * np.mean(lost, axis=0), 2)


def lrw(folder):
    paths = sorted(folder.rglob("*.mp4"))
    words, bands, sound, right = (
        [word_of_path(p.relative_to(folder).with_suffix("").as_posix()) for p in paths],
        [],
        [],
        [],
    )
    for path in paths:
        with enface.Clip(path) as clip:
            bands.append(probes.band_energies(read_clip_sound(clip), len(clip.times)))
    for stride in STRIDES:
        views = [np.array(list(map(grey, tracked(path, stride)[0]))) for path in paths]
        pictures = list(map(probes.lagged_pictures, views))
        sound.append(probes.sound_correlations(pictures, bands, np.arange(len(paths))).mean())
        features = np.array(list(map(probes.word_features, views)))
        right.append(100 * probes.words_right(features, words).mean())
    row("LRW: correlation with the sound", sound)
    row("LRW: words right, %", right, 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("clips", type=Path)
    parser.add_argument("--lrw", type=Path)
    arguments = parser.parse_args()
    print("| the network runs on one frame in | " + " | ".join(map(str, STRIDES)) + " |")
    print("| --- " * (len(STRIDES) + 1) + "|")
    synthetic(arguments.data)
    real(arguments.clips)
    if arguments.lrw:
        lrw(arguments.lrw)


if __name__ == "__main__":
    main()
