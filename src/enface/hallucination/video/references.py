"""Choosing each small face's reference photos. Another person's features would be a wrong result.

Photos come in groups: one person's close-ups in one shot, or one person of a gallery. A face is
restored from each likely group on trial, and keeps the groups that explain its pixels. Where that
is a close call, the voices decide.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache, partial

import numpy as np

from enface.clip import Clip
from enface.core.arrays import Ints, evenly_spread
from enface.face.geometry.framing import FACE_HEIGHT_MM
from enface.hallucination.gallery.stills import CloseUp
from enface.hallucination.gallery.store import Gallery
from enface.hallucination.imaging.camera import Camera
from enface.hallucination.video.rules import VIDEO
from enface.hallucination.video.shot_tracks import ShotTrack, window_of
from enface.hallucination.video.transfer import SIZE_STEP, DetailTransfer
from enface.hallucination.video.voices import voice_match
from enface.media.frame import Frame

Group = CloseUp | str
"""A close-up in the video, or the name of a gallery's person."""

LEAST_LARGER = 1.5
"""A photo has detail to add if its face is so many times as high."""
_TRIAL_FRAMES = 3
_SHORTLIST = 6  # groups
_KEPT_TRANSFERS = 64
_SHARP_SHARE = 0.7  # of the face's height in the sharpest group that fits


def select_references(
    clip: Clip,
    faces: Sequence[ShotTrack],
    gallery: Gallery,
    groups: Sequence[Group],
    camera: Camera,
) -> dict[ShotTrack, Ints]:
    """For each face, the photos of the groups that clearly fit it. There may be none.

    `groups` has that of each of the gallery's photos.
    """
    photos: dict[Group, list[int]] = defaultdict(list)
    for photo, group in enumerate(groups):
        photos[group].append(photo)
    heights = {group: float(gallery.face_heights[own].max()) for group, own in photos.items()}

    @lru_cache(_KEPT_TRANSFERS)
    def transfer(group: Group, size: int) -> DetailTransfer:
        return DetailTransfer(gallery.select(photos[group]), camera, SIZE_STEP**size)

    def voice(face: ShotTrack, group: Group) -> float:
        return voice_match(clip, face, group) if isinstance(group, CloseUp) else 0.0

    found = {}
    for face, misfits in _misfits(clip._require_file(), faces, heights, transfer).items():
        fitting = fitting_groups(misfits, face.height, partial(voice, face))
        # A medium shot explains the face as well as a close-up does, but would blur the result.
        sharpest = min(
            max(map(heights.__getitem__, fitting), default=0), camera.scale * face.height
        )
        sharp = (group for group in fitting if heights[group] >= _SHARP_SHARE * sharpest)
        own = np.array([photo for group in sharp for photo in photos[group]], int)
        found[face] = own[gallery.face_heights[own] >= LEAST_LARGER * face.height]
    return found


def fitting_groups(
    misfits: Mapping[Group, float], height: float, voice: Callable[[Group], float]
) -> list[Group]:
    """The groups that a face of some height may draw on. One person can have several.

    `voice` gives a group's `voice_match`. It is slow, so it is asked only where it could matter.
    """
    limit = float(np.interp(height, (12, 60), VIDEO.foreign_misfit))

    def is_accepted(group: Group) -> bool:
        excess = misfits[group] / limit
        is_close_call = 1 / VIDEO.voice_factor < excess <= VIDEO.voice_factor
        return bool(excess <= (VIDEO.voice_factor ** voice(group) if is_close_call else 1))

    fitting: list[Group] = []
    for group in sorted(misfits, key=misfits.__getitem__):
        if fitting and misfits[group] > VIDEO.rival_misfit * misfits[fitting[0]]:
            break
        if is_accepted(group):
            fitting.append(group)
    return fitting


def _misfits(
    frames: Iterable[Frame],
    faces: Sequence[ShotTrack],
    heights: Mapping[Group, float],
    transfer: Callable[[Group, int], DetailTransfer],
) -> dict[ShotTrack, dict[Group, float]]:
    """The share of each face's contrast that each of its likeliest groups leaves unexplained."""
    on_trial = defaultdict(list)
    for face in faces:
        numbers = list(face.poses)
        places = evenly_spread(len(numbers), _TRIAL_FRAMES + 2)[1:-1] if len(numbers) > 4 else [0]
        for place in places:
            on_trial[numbers[place]].append(face)
    trials: dict[ShotTrack, dict[Group, list[float]]] = {face: {} for face in faces}
    for frame in frames:
        for face in on_trial.get(frame.index, ()):
            pose, size = (
                face.poses[frame.index],
                round(math.log(face.height / FACE_HEIGHT_MM, SIZE_STEP)),
            )
            window = window_of(pose, frame.picture.shape)
            seen = frame.picture[window.slices()].astype(np.float32), window, pose
            if not trials[face]:
                least = LEAST_LARGER * face.height
                larger = [group for group, height in heights.items() if height >= least]
                larger.sort(key=lambda group: transfer(group, size).distance(*seen))
                trials[face] = {group: [] for group in larger[:_SHORTLIST]}
            for group, own in trials[face].items():
                own.append(transfer(group, size)(*seen).misfit)
    return {
        face: {group: float(np.median(own)) for group, own in by_group.items()}
        for face, by_group in trials.items()
    }
