"""Picking a gallery's photos out of a video: sharp and varied frames of one person."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from enface.clip import Clip, open_clip
from enface.core.arrays import Floats, Image, Ints, Picture, evenly_spread
from enface.core.errors import InputError
from enface.face.geometry.sampling import sample_affine
from enface.face.landmarks.crop import Crop
from enface.face.render.settings import ViewSettings
from enface.hallucination.gallery.heads import FACE_MM

_STILLS, _CANDIDATES = 24, 400
# Close-ups count: frames in which the face has this share of its largest size.
_CLOSE, _LEAST_CONFIDENCE = 0.7, 0.6
_SHARPER_SHARE, _SIDE = 0.7, 192
# Degrees of yaw and pitch, and millimetres of opening and width, that make a frame another one.
_NOTABLE = np.array([8.0, 8.0, 3.0, 4.0])
_NEXT_TO_NOTHING = 0.05


def pick_stills(video: Path | Clip, smallest_face: float) -> Iterator[tuple[float, Image, Floats]]:
    """The time, the picture and the landmarks of some frames of the video's largest face."""
    with open_clip(video, settings=ViewSettings()) as clip:
        clip.expect_views(["face"])
        motion = clip.follow()
        poses = motion.poses
        heights = np.where(poses.confidence > _LEAST_CONFIDENCE, FACE_MM * poses.scale, 0)
        if heights.max() < smallest_face:
            raise InputError(f"shows no face clearly at {smallest_face:.0f} pixels high or more")
        usable = np.flatnonzero(heights >= max(_CLOSE * heights.max(), smallest_face))
        candidates = set(usable[evenly_spread(len(usable), _CANDIDATES)].tolist())
        frames, found = clip.frames(faces_only=True), {}
        for block in motion.blocks():
            traits = np.column_stack([block.angles[:, :2], block.lip_opening, block.lip_width])
            for points, own, frame in zip(block.image_landmarks, traits, frames, strict=False):
                if frame.index in candidates:
                    found[frame.index] = points.copy(), own, _sharpness(frame.picture, points)
        _, traits, sharpness = map(np.array, zip(*found.values(), strict=True))
        chosen = set(np.array(list(found))[_varied(traits / _NOTABLE, sharpness)].tolist())
        for frame in clip.frames(faces_only=True):
            if frame.index in chosen:
                yield frame.time, frame.pixels, found[frame.index][0]


def _sharpness(picture: Picture, points: Floats) -> float:
    view = sample_affine(picture, Crop.around(points).to_picture(_SIDE), (_SIDE, _SIDE))
    middle = cv2.cvtColor(view, cv2.COLOR_RGB2GRAY)[
        _SIDE // 4 : -_SIDE // 4, _SIDE // 4 : -_SIDE // 4
    ]
    return float(cv2.Laplacian(middle, cv2.CV_32F).var())


def _varied(traits: Floats, sharpness: Floats) -> Ints:
    """Of the sharper frames, the sharpest, and then each time the one least like those before."""
    sharp = np.argsort(-sharpness)[: max(round(_SHARPER_SHARE * len(sharpness)), 1)]
    chosen, distances = [sharp[0]], np.full(len(sharp), np.inf)
    while len(chosen) < _STILLS:
        distances = np.minimum(
            distances, np.linalg.norm(traits[sharp] - traits[chosen[-1]], axis=1)
        )
        if distances.max() < _NEXT_TO_NOTHING:
            break
        chosen.append(sharp[distances.argmax()])
    return np.array(chosen)
