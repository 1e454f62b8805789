"""What the pinhole camera gains at each distance, and how well the distance is found.

    python benchmarks/camera.py $ENFACE_DATA [--real CLIPS]

The heads are synthetic: ICT geometry, textured from the five GRID speakers that the distance model
has not seen. Each is rendered from the front and turned, at the same distance, as two simultaneous
cameras would film it. `--real` adds the distances found in real clips.
"""

import argparse
import itertools
import logging
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

import enface
from enface.datasets.listing import media_paths
from enface.evaluation.frontal.zncc import mouth_zncc
from enface.evaluation.heads import HeadMaker, head_angles

SPEAKERS = ["s25", "s26", "s27", "s32", "s34"]
DISTANCES_MM = [350, 500, 1000, 3000]
WIDTH = 360
YAW = 30
WIDE_SHAPE = (400, 1280)
WIDE_FOV_DEGREES = 105
WIDE_DISTANCE_MM = 700
OFF_AXIS_DEGREES = 40
ORTHOGRAPHIC = enface.ViewSettings(projection="orthographic")


def heads(data):
    maker = HeadMaker(data / "ict/ict_face.npz")
    for speaker in SPEAKERS:
        video = enface.Video(min(data.glob(f"grid/others/{speaker}_*")))
        frames = [frame.pixels for frame in itertools.islice(video, 10, 60)]
        yield maker(frames, enface.frontalize_frames(frames, views="mouth").track.image_landmarks)


def mouths(clip):
    return [views.pixels["mouth"] for _, views in clip.views(clip.follow(), "mouth")]


def cameras(clip, fov):
    return {
        "orthographic": clip._using(ORTHOGRAPHIC),
        "estimated": clip,
        "true lens": clip._using(clip.settings, fov=fov),
    }


def compared(turned, frontal, truth):
    """The ZNCC, the RMS differences in millimetres, and the turned camera's dioptres."""
    table = enface.measure(turned).table
    errors = (table[name] - frontal[name] for name in ("width", "opening", "asymmetry"))
    return [
        np.mean(list(map(mouth_zncc, mouths(turned), truth))),
        *(np.sqrt(np.nanmean(error**2)) for error in errors),
        np.nanmedian(1000 / enface.track(turned).distance),
    ]


def by_distance(heads):
    print("| head | m | camera | ZNCC | width, mm | opening, mm | asymmetry, mm | found, m |")
    print("| --- " * 8 + "|")
    for distance in DISTANCES_MM:
        scores, rng = defaultdict(list), np.random.default_rng(0)
        for head in heads:
            fov = head.field_of_view(WIDTH, distance)
            with enface.Clip(head.clip(np.zeros(3), distance=distance)) as clip:
                truth = mouths(clip._using(enface.ViewSettings.of("similarity")))
                frontal = {k: enface.measure(c).table for k, c in cameras(clip, fov).items()}
            for turn, angles in [
                (f"at {YAW}°", np.array([YAW, 0, 0])),
                (f"at {YAW}°", np.array([-YAW, 0, 0])),
                ("moving", head_angles("moving", len(head.frames), rng)),
            ]:
                frames = head.clip(angles, distance=distance)
                with enface.Clip(frames) as clip:
                    for name, own in cameras(clip, fov).items():
                        scores[turn, name].append(compared(own, frontal[name], truth))
                live = list(map(enface.FrameStream(views="mouth").push, frames))
                zncc = np.mean([mouth_zncc(f.mouth, t) for f, t in zip(live, truth, strict=True)])
                scores[turn, "stream"].append([zncc, *[np.nan] * 3, 1000 / live[-1].distance])
        for (turn, name), rows in scores.items():
            zncc, *errors, dioptres = np.mean(rows, axis=0)
            cells = [
                f"{v:.2f}" if np.isfinite(v) else "" for v in (*errors, 1 / (dioptres or np.nan))
            ]
            print(
                f"| {turn} | {distance / 1000:g} | {name} | {zncc:.3f} |",
                " | ".join(cells),
                "|",
                flush=True,
            )


def off_axis(heads):
    """A face that looks into a wide lens from far off its axis, against the same on the axis."""
    focal = WIDE_SHAPE[1] / 2 / np.tan(np.radians(WIDE_FOV_DEGREES / 2))
    scores = defaultdict(list)
    for head, degrees in itertools.product(heads, (0, OFF_AXIS_DEGREES, -OFF_AXIS_DEGREES)):
        distance = WIDE_DISTANCE_MM
        small = replace(head, scale=focal / np.cos(np.radians(degrees)) / distance)
        frames = [
            small.render(k, np.zeros(3), WIDE_SHAPE, distance=distance, off_axis=degrees)
            for k in range(len(head.frames))
        ]
        with enface.Clip(frames) as clip:
            for name, own in cameras(clip, WIDE_FOV_DEGREES).items():
                table = enface.measure(own).table
                scores[abs(degrees), name].append([table[k].mean() for k in ("opening", "width")])
    print("\n| off the axis | camera | mean opening, mm | mean width, mm |\n" + "| --- " * 4 + "|")
    for (degrees, name), rows in scores.items():
        print(f"| {degrees}° | {name} |", "{:.2f} | {:.1f} |".format(*np.mean(rows, axis=0)))


def real_distances(folder):
    metres = [np.nanmedian(enface.track(path).distance) / 1000 for path in media_paths(folder)]
    quantiles = np.quantile(metres, [0, 0.1, 0.5, 0.9]).round(2)
    print(f"\n{len(metres)} real clips, m: least, 10%, median and 90%:", *quantiles)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--real", type=Path, metavar="CLIPS")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    made = list(heads(arguments.data))
    by_distance(made)
    off_axis(made)
    if arguments.real:
        real_distances(arguments.real)


if __name__ == "__main__":
    main()
