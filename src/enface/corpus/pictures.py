"""What is kept to show a clip: a strip of mouth views, a small video, and its speaker's face."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from enface.clip import Clip
from enface.core.arrays import Image
from enface.datasets.layouts.base import Watch
from enface.face.render.views import VIEWS
from enface.face.tracking.tracks import Poses
from enface.media.frame import Frame
from enface.media.writer import VideoWriter

_THUMBNAIL_SIDE = 64  # pixels
_THUMBNAIL_FRAMES = 4
_PLAYED_SECONDS = 20


class Strip:
    """A few mouth views spread over the clip, one of them the least trusted."""

    def __init__(self, poses: Poses) -> None:
        self._wanted = (
            (np.arange(_THUMBNAIL_FRAMES) + 0.5) / _THUMBNAIL_FRAMES * len(poses)
        ).astype(int)
        worst = poses.confidence.argmin()
        self._wanted[np.abs(self._wanted - worst).argmin()] = worst
        self._tiles: dict[int, Image] = {}

    def watch(self, frame: Frame, mouth: Image) -> None:
        if frame.index in self._wanted:
            self._tiles[frame.index] = mouth

    def jpeg(self) -> bytes:
        strip = np.hstack([self._tiles[index] for index in self._wanted.tolist()])[..., ::-1]
        size = (_THUMBNAIL_SIDE * _THUMBNAIL_FRAMES, _THUMBNAIL_SIDE)
        small = cv2.resize(strip, size, interpolation=cv2.INTER_AREA)
        return cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 60])[1].tobytes()


@contextmanager
def playable(clip: Clip, path: Path | None, watch: Watch) -> Iterator[Watch]:
    """A watcher that does as `watch`, and writes the first mouth views to any `path`."""
    if path is None or clip.video is None:
        yield watch
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    side = VIEWS["mouth"].size
    with VideoWriter(path, (side, side), clip.video.rate, sound=clip._sound) as writer:

        def both(frame: Frame, mouth: Image) -> None:
            watch(frame, mouth)
            if frame.time < _PLAYED_SECONDS:
                writer.write(mouth, frame.time)

        yield both


def portrait(clip: Clip, face: int) -> bytes:
    """A small, frontal picture of a person, as a JPEG."""
    return max(clip.people[face - 1].tracklets, key=lambda tracklet: tracklet.frontality).portrait


def portrait_name(face: int) -> str:
    """Its name among a recording's attachments. No clip's name starts with a slash."""
    return f"/portrait/{face}"
