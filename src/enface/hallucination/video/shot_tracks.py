"""Each face in each shot of a video, with its pose in every frame."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from enface.clip import Clip
from enface.face.geometry.framing import FACE_HEIGHT_MM
from enface.face.geometry.rigid import Pose
from enface.hallucination.alignment.hints import Hint
from enface.hallucination.gallery.heads import MIDDLE
from enface.hallucination.gallery.store import Gallery
from enface.hallucination.imaging.camera import Camera
from enface.hallucination.pictures import Window
from enface.hallucination.video.following import follow

FULL_MM = 105.0
"""A face is fully restored within this distance of the middle of the head."""
REACH_MM = 125.0
"""By this distance, the restoration has faded out."""
_GLIMPSE_FRAMES = 3


@dataclass(eq=False)
class ShotTrack:
    """A face's `poses` by the frame's number, within one `shot`.

    `face` is its number in the video. The tracker gives none to a face that it misses.
    """

    face: int | None
    shot: range
    poses: dict[int, Pose] = field(default_factory=dict)

    @property
    def height(self) -> float:
        """The face's usual one, in pixels."""
        return FACE_HEIGHT_MM * float(np.median([pose.scale for pose in self.poses.values()]))


def window_of(pose: Pose, shape: tuple[int, ...]) -> Window:
    return Window.around(pose.apply(MIDDLE), REACH_MM * pose.scale + 1, shape)


def tracked(clip: Clip) -> Iterator[ShotTrack]:
    """The tracks of the people whom the landmark network finds."""
    shots = clip._shots
    for face, person in enumerate(clip.people, 1):
        states = clip.fit(person).states()
        for shot in shots:
            own = zip(shot, states, strict=False)
            poses = {number: state.pose for number, state in own if state}
            if len(poses) >= min(_GLIMPSE_FRAMES, len(shot)):
                yield ShotTrack(face, shot, poses)


def searched(
    clip: Clip, shots: list[range], gallery: Gallery, camera: Camera, hint: Hint
) -> Iterator[ShotTrack]:
    """The tracks of faces that are too small for the landmark network, in some shots.

    They are found by fitting the gallery's renders to the frames.
    """
    frames = iter(clip._require_file())
    for shot in shots:
        own = itertools.islice((f for f in frames if f.index in shot), len(shot))
        poses: dict[int, dict[int, Pose]] = defaultdict(dict)
        found = follow((frame.pixels.astype(np.float32) for frame in own), gallery, camera, hint)
        for number, faces in zip(shot, found, strict=False):
            for face in faces:
                poses[face.face][number] = face.placement.pose
        yield from (ShotTrack(None, shot, own) for own in poses.values())
