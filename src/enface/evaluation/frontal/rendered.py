"""Scores on synthetic talking heads, whose pose and frontal view are known exactly."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from enface.clip import Clip
from enface.core.arrays import Floats, Image, Mask
from enface.core.errors import InputError
from enface.core.files import PathLike
from enface.core.progress import Progress, silent
from enface.evaluation.frontal.pairs import METHODS, score_pair
from enface.evaluation.heads import HeadMaker
from enface.face.geometry.rigid import degrees_between, rotation_from_angles
from enface.face.shape.model import FaceModel
from enface.face.tracking.footage import as_frames
from enface.face.tracking.tracks import Track
from enface.media.frame import Frame
from enface.media.video import Video
from enface.phonetics.frames import measure_frames

YAWS = (15, 30, 45)
DISTANCES_MM = (1000, 350, 500, 3000)
"""The first is rendered at all `YAWS`, and the others at 30 degrees."""
_FRAMES_PER_CLIP = 100
_CLOSED_MM = 0.75  # lips that are closer than this in the frontal rendering are closed
_STILL_CLOSED_MM = 1.5  # a closure is kept if the turned rendering's lips come this close


def score_rendered(
    clips: Sequence[Path],
    ict: PathLike,
    *,
    face_model: FaceModel | PathLike | None = None,
    progress: Progress = silent,
) -> list[dict[str, float | str]]:
    """Render the first 4 s of each frontal clip at 0° and turned, to the left and right by turns.

    The camera is a pinhole, whose distance enface is not told. A row for each distance and yaw
    gives each method's ZNCC, the error of the turn from the frontal render in degrees,
    the correlation and the RMS error of the lips that `measure` gives, and the closures kept.
    """
    maker = HeadMaker(ict)
    results: dict[tuple[int, int], list[Floats]] = defaultdict(list)
    for number, path in enumerate(clips):
        progress("rendering heads", number, len(clips))
        source = [
            Frame(f.index, f.time, f.pixels)
            for f, _ in zip(Video(path, fps=25), range(_FRAMES_PER_CLIP), strict=False)
        ]
        with Clip(source) as clip:
            seen = Track.join(clip.fit(clip.choose()).blocks())
        if not seen.found.all():
            raise InputError(f"{path}: the face must be in view from the first frame on")
        head = maker([frame.pixels for frame in source], seen.image_landmarks)
        for distance in DISTANCES_MM:
            truth = head.clip(np.zeros(3), distance=distance)
            frontal = _measured(truth, face_model)
            for yaw in YAWS if distance == DISTANCES_MM[0] else YAWS[1:2]:
                angles = np.array([yaw * (-1) ** number, 0.0, 0.0])
                renders = head.clip(angles, distance=distance)
                znccs = score_pair(
                    as_frames(renders, fps=25), as_frames(truth, fps=25), face_model
                )[0]
                errors = _errors(_measured(renders, face_model), frontal, angles)
                results[distance, yaw].append(np.hstack([znccs.mean(axis=0), *errors]))
    names = [*METHODS, "pose error", "opening r", "width r", "opening mm", "width mm"]
    return [
        {
            "distance m": f"{distance / 1000:g}",
            "yaw": str(yaw),
            **dict(zip(names, np.mean(rows, axis=0)[:-2].tolist(), strict=True)),
            "closures kept": "{:.0f} of {:.0f}".format(*np.sum(rows, axis=0)[-2:]),
        }
        for (distance, yaw), rows in results.items()
    ]


class _Measured(NamedTuple):
    found: Mask
    angles: Floats
    lip_opening: Floats
    lip_width: Floats


def _measured(frames: Sequence[Image], face_model: FaceModel | PathLike | None) -> _Measured:
    with Clip(frames, face_model=face_model) as clip:
        motion = clip.fit(clip.choose())
        lengths = measure_frames(clip, motion)[0].lengths
        found = np.isfinite(lengths["opening"])
        return _Measured(found, motion.poses.angles, lengths["opening"], lengths["width"])


def _errors(turned: _Measured, frontal: _Measured, angles: Floats) -> list[float]:
    both = frontal.found & turned.found
    turn = rotation_from_angles(turned.angles) @ rotation_from_angles(frontal.angles).mT
    lips = [(frontal.lip_opening, turned.lip_opening), (frontal.lip_width, turned.lip_width)]
    return [
        degrees_between(turn, rotation_from_angles(angles))[both].mean(),
        *(np.corrcoef(true[both], seen[both])[0, 1] for true, seen in lips),
        *(np.sqrt(np.mean((true - seen)[both] ** 2)) for true, seen in lips),
        *_closures(frontal.lip_opening, turned.lip_opening),
    ]


def _closures(frontal: Floats, turned: Floats) -> tuple[int, int]:
    """How many of the frontal view's lip closures the turned view keeps, and how many there are."""
    shut = frontal < _CLOSED_MM
    runs = [
        run
        for run in np.split(np.arange(len(shut)), np.flatnonzero(np.diff(shut)) + 1)
        if shut[run[0]]
    ]
    return sum(bool((turned[run] < _STILL_CLOSED_MM).any()) for run in runs), len(runs)
