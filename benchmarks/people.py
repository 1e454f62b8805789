"""Whether one person stays one person, any way up, and whether a mask is noticed.

    python benchmarks/people.py CLIPS $ENFACE_DATA

CLIPS holds real clips of one shot each, in a subfolder for each person. The masks are painted.
"""

import argparse
import csv
import itertools
from collections import defaultdict
from functools import cache
from pathlib import Path

import cv2
import numpy as np

import enface
from enface.datasets.raw import read_videos
from enface.evaluation.heads import HeadMaker
from enface.face.landmarks import indices
from enface.face.lips.features import trusted
from enface.media.image import read_image
from enface.media.video import Video

SIDE, SHOT_FRAMES, CUTS = 320, 15, 200
TEST_SPEAKERS = ["s5", "s25", "s26", "s27", "s32", "s34"]
JAW_AND_NOSE = [234, 132, 172, 150, 148, 152, 377, 379, 397, 361, 454, 346, 197, 117]
MASK_COLOURS = [(150, 190, 220), (235, 235, 235), (25, 25, 28), (190, 150, 130)]


@cache
def close_up(path):
    """A clip's frames, cut square around its face, and the track of those."""
    track = enface.track(path)
    x, y = np.nanmedian(track.position, axis=0)
    zoom = SIDE / (420 * np.nanmedian(track.scale))
    move = np.array([[zoom, 0, SIDE / 2 - zoom * x], [0, zoom, SIDE / 2 - zoom * y]])
    frames = [cv2.warpAffine(frame.pixels, move, (SIDE, SIDE)) for frame in Video(path)]
    points = track.image_landmarks[..., :2] @ move[:, :2].T + move[:, 2]
    return [pair for pair in zip(frames, points, strict=True) if np.isfinite(pair[1]).all()]


def people_in(frames):
    with enface.Clip(frames) as clip:
        return [person.spans(0.04) for person in clip.people]


def across_cuts(clips, rng):
    """Ids a person, and ids that hold two people, in shots of 0.6 s in random order."""
    frames, owners = [], []
    for number in rng.integers(len(clips), size=CUTS):
        person, clip = clips[number]
        start = rng.integers(len(clip) - SHOT_FRAMES + 1)
        frames += [frame for frame, _ in clip[start : start + SHOT_FRAMES]]
        owners += [person] * SHOT_FRAMES
    ids = [
        {owners[k] for start, end in spans for k in range(round(25 * start), round(25 * end))}
        for spans in people_in(frames)
    ]
    return len(ids) / len(set(owners)), sum(len(found) > 1 for found in ids)


def turning_heads(data):
    """Each Pointing'04 person, turning to both profiles and back."""
    photos = defaultdict(dict)
    with (data / "faces/pointing04/labels.tsv").open() as table:
        for row in csv.DictReader(table, delimiter="\t"):
            if (row["series"], int(row["tilt"])) == ("1", 0):
                photos[row["person"]][int(row["pan"])] = data / "faces/pointing04" / row["file"]
    pans = [*range(0, 90, 15), *range(90, -90, -15), *range(-90, 1, 15)]
    for by_pan in photos.values():
        yield [picture for pan in pans for picture in [read_image(by_pan[pan])] * 3]


def interviewers(data, speakers, rng):
    """Synthetic heads that are mostly in profile, and move across a picture as they talk."""
    maker, time = HeadMaker(data / "ict/ict_face.npz"), np.arange(149) / 25
    for speaker in speakers:
        frames = [frame.pixels for frame in Video(min(data.glob(f"grid/others/{speaker}_*")))]
        head = maker(frames, track_of(frames).image_landmarks)
        for side in (-1, 1):
            yaws = np.interp(time, range(7), [rng.uniform(35, 60), 95, 60, 90, 90, 100, 55])
            scene = []
            for index, seconds in enumerate(time):
                angles = np.array([side * yaws[index], 8 * np.sin(2 * seconds), 0])
                zoom = 1 + 0.06 * seconds
                move = np.array([[zoom, 0, 55 * seconds], [0, zoom, 8 * np.sin(5 * seconds)]])
                picture = head.render(abs(index - 74), angles)
                scene.append(
                    cv2.warpAffine(picture, move, (800, 400), borderMode=cv2.BORDER_REPLICATE)
                )
            yield scene


def masked(frame, points, colour, is_pleated):
    frame = cv2.fillPoly(frame.copy(), [points[JAW_AND_NOSE].astype(np.int32)], colour, cv2.LINE_AA)
    centre, eyes = points[indices.MOUTH].mean(axis=0), np.linalg.norm(points[33] - points[263])
    for height in (-0.25, -0.08, 0.1, 0.25) if is_pleated else ():
        ends = (centre + eyes * np.array([[-0.5, height], [0.5, height]])).astype(int).tolist()
        cv2.line(frame, *ends, [0.8 * level for level in colour], 2, cv2.LINE_AA)
    return frame


def mouth_alone(frame, points):
    side = int(1.2 * np.linalg.norm(points[33] - points[263]))
    centre = points[indices.MOUTH].mean(axis=0).tolist()
    return cv2.resize(cv2.getRectSubPix(frame, (side, side), centre), (192, 192))


def track_of(frames):
    try:
        return enface.frontalize_frames(frames, views="mouth").track
    except enface.NoFaceError:
        return None


def is_upright(frames, quarters):
    """Whether the roll is found to be that of the turned picture."""
    track = track_of([np.rot90(frame, quarters).copy() for frame in frames])
    roll = None if track is None else np.radians(track.angles[track.found, 2] + 90 * quarters)
    return track is not None and np.cos(roll).min() > 0.5


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("clips", type=Path)
    parser.add_argument("data", type=Path)
    arguments = parser.parse_args()
    paths = [example.path for example in read_videos(arguments.clips)]
    clips = [(path.parent.name, close_up(path)) for path in paths]
    clips = [(person, clip) for person, clip in clips if len(clip) >= SHOT_FRAMES]
    starts, count = [clip[:SHOT_FRAMES] for _, clip in clips], len(clips)

    split = sum(len(people_in([frame for frame, _ in clip])) > 1 for _, clip in clips)
    print(f"clips of one person that are split: {split} of {count}")
    split = [len(people_in(frames)) > 1 for frames in turning_heads(arguments.data)]
    print(f"heads turning to profile that are split: {sum(split)} of {len(split)}")
    scenes = interviewers(arguments.data, TEST_SPEAKERS, np.random.default_rng(0))
    split = [len(people_in(frames)) > 1 for frames in scenes]
    print(f"moving heads, mostly in profile, that are split: {sum(split)} of {len(split)}")
    ids, merged = across_cuts(clips, np.random.default_rng(0))
    print(f"over {CUTS} cuts: {ids:.2f} ids a person; {merged} ids hold two people")
    for quarters in (1, 2, 3):
        right = sum(is_upright([frame for frame, _ in start], quarters) for start in starts)
        print(f"turned by {90 * quarters} degrees, and found the right way up: {right} of {count}")
    refused = sum(track_of([mouth_alone(*pair) for pair in start]) is None for start in starts)
    print(f"a mouth alone is refused: {refused} of {count}")
    for colour, is_pleated in itertools.product(MASK_COLOURS, (False, True)):
        tracks = (track_of([masked(*pair, colour, is_pleated) for pair in s]) for s in starts)
        noticed = sum(track is None or trusted(track).mean() < 0.2 for track in tracks)
        print(f"mask {colour}{', pleated' * is_pleated}, not trusted: {noticed} of {count}")


if __name__ == "__main__":
    main()
