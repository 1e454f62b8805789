"""A clip's way through enface: find everyone, fit one person, then render their views.

Reading the clip twice is what lets identity, the choice of face and the smoothing use all of it.
"""

import logging
import os
from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path
from typing import Self

import numpy as np

from enface.arrays import Floats
from enface.errors import InputError
from enface.files import PathLike
from enface.frontal.motion import OBSERVATION, Motion
from enface.frontal.renderer import FaceState, Renderer, Views, parse_method
from enface.landmarks.finder import TooManyFacesError
from enface.landmarks.follower import Follower
from enface.landmarks.people import FaceChoice, Person, choose_person, describe, join_trails
from enface.landmarks.trail import Trail
from enface.media.frame import Frame
from enface.media.image import is_image, read_image
from enface.media.video import Video
from enface.progress import Progress, silent
from enface.shape.model import FaceModel, as_model
from enface.spool import Spool
from enface.threads import map_ahead, read_ahead, usable_cores

# A clip with no more pixels than this stays in memory, and is not decoded twice.
_KEPT_PIXELS = 16_000_000
# Larger frames are not decoded ahead or on threads, each of which takes 100 MB at 4K.
_LARGE_FRAME_PIXELS = 3_000_000

logger = logging.getLogger(__name__)


class Clip:
    """Everyone's landmarks in a video, a photo or a list of frames. Use it in a `with` block.

    Parameters
    ----------
    source : path, or a sequence of Frame
    method : str
        `dynamic`, `robust`, `similarity` or `affine`.
    fps : float, optional
        Resample a video by timestamp first.
    threads : int, optional
        By default, all usable cores up to four. The result does not depend on it.

    Attributes
    ----------
    video : Video or None
    people : list of Person
        In order of appearance.
    times : ndarray, shape (n_frames,)
    """

    def __init__(
        self,
        source: PathLike | Sequence[Frame],
        *,
        method: str = "dynamic",
        fps: float | Fraction | None = None,
        face_model: FaceModel | PathLike | None = None,
        threads: int | None = None,
        progress: Progress = silent,
    ) -> None:
        progress("loading (slow the first time)", 0, None)
        self.method, self.model = parse_method(method), as_model(face_model)
        threads = threads or min(usable_cores(), 4)
        self._workers, self._progress = (threads if threads > 1 else 0), progress
        self.video: Video | None = None
        self._frames: Iterable[Frame]
        if isinstance(source, str | os.PathLike):
            self.name = str(source)
            if is_image(source):
                self._frames = [Frame(0, 0.0, read_image(source))]
            else:
                self._frames = self.video = Video(Path(source), fps=fps)
        else:
            self.name, self._frames = "frames", source
        self._rows: dict[Trail, array[int]] = {}
        with ExitStack() as stack:
            self._observations = Spool(OBSERVATION)
            stack.callback(self._observations.close)
            self.times, self.shape = self._scan()
            self._resources = stack.pop_all()
        self.people = join_trails(self._rows)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def choose(self, face: FaceChoice = "largest") -> Person:
        """Pick `largest`, `left`, `right` or a number from 1."""
        return choose_person(self.people, face, name=self.name)

    def notices(self, face: FaceChoice | None = None) -> list[str]:
        """What a user should know: damage to the file, and whom the default `face` picks."""
        notices = [self.video.damage] if self.video and self.video.damage else []
        if face == "largest" and len(self.people) > 1:
            notices.append(
                f"{len(self.people)} faces found ({describe(self.people)}); following face "
                f"{self.people.index(self.choose()) + 1}; choose another with --face"
            )
        return notices

    def announce(self, face: FaceChoice | None = None) -> None:
        """Log the notices."""
        for notice in self.notices(face):
            logger.warning("%s: %s", self.name, notice)

    def follow(self, face: FaceChoice = "largest") -> Motion:
        """`choose`, `announce` and `fit`."""
        person = self.choose(face)
        self.announce(face)
        return self.fit(person)

    def fit(self, person: Person, *, method: str | None = None) -> Motion:
        """Fit one person in every frame that shows them, by the clip's method or another."""
        motion = Motion(
            self._observations,
            np.concatenate([self._rows[trail] for trail in person.trails]),
            self.times,
            self.shape,
            model=self.model,
            method=parse_method(method or self.method),
            workers=self._workers,
            progress=self._progress,
        )
        self._resources.callback(motion.close)
        return motion

    def views(
        self, motion: Motion, names: Sequence[str], *, mouth_centres: Floats | None = None
    ) -> Iterator[tuple[Frame, Views]]:
        """Each frame with its views: `mouth`, `face` or both.

        With (n_frames, 2) `mouth_centres`, the mouth view follows them and not the head alone.
        """
        renderer = Renderer(self.model, motion.identity, motion.usual_shape, motion.method, names)

        def render(item: tuple[Frame, FaceState | None]) -> tuple[Frame, Views]:
            frame, state = item
            centre = None if mouth_centres is None else mouth_centres[frame.index]
            return frame, renderer(frame.picture, state, centre)

        done = 0
        items = zip(self._read(is_scanned=True), motion.states(), strict=False)
        workers = max(self._workers - 1, 0)  # the caller needs a core too, to encode
        for done, result in enumerate(map_ahead(render, items, workers=workers, ahead=2), 1):
            yield result
            self._progress("rendering", done, len(self.times))
        if done != len(self.times):
            raise InputError(f"{self.name}: the file changed while it was being read")

    def _read(self, *, is_scanned: bool) -> Iterable[Frame]:
        """The frames, decoded beside the other work as far as memory allows."""
        video = self._frames
        if not (isinstance(video, Video) and self._workers):
            return video
        if video.shape[0] * video.shape[1] > _LARGE_FRAME_PIXELS:
            return video
        is_whole = is_scanned and not video.damage
        return read_ahead(video.frames(threads=self._workers if is_whole else 1), ahead=6)

    def _scan(self) -> tuple[Floats, tuple[int, ...]]:
        times, shapes = array("d"), set()
        kept: list[Frame] = []
        total = self.video.expected_frames if self.video else None

        def counted() -> Iterator[Frame]:
            for frame in self._read(is_scanned=False):
                times.append(frame.time)
                shapes.add(frame.picture.shape)
                kept.append(frame)
                if len(times) * frame.picture.shape[0] * frame.picture.shape[1] > _KEPT_PIXELS:
                    kept.clear()
                self._progress("finding faces", len(times), total)
                yield frame

        try:
            for seen in Follower(self.model.appearance).follow(counted(), workers=self._workers):
                self._rows.setdefault(seen.trail, array("q")).append(len(self._observations))
                record = (seen.index, seen.points, seen.flow, seen.presence, seen.mouth)
                self._observations.append(np.array(record, OBSERVATION))
        except TooManyFacesError as error:
            raise TooManyFacesError(f"{self.name}: {error}; crop the picture first") from error
        if len(shapes) != 1:
            raise InputError(f"{self.name}: expected one or more frames, all of one size")
        if len(kept) == len(times):
            self._frames = kept
        return np.array(times), shapes.pop()
