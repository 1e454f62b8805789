"""The steps of frontalization on their own: find everyone, fit one person, render their views."""

import copy
import logging
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Self

from enface.core.choices import parse_names
from enface.core.files import PathLike
from enface.core.progress import Progress, silent
from enface.face.landmarks.finder import MAX_FACES
from enface.face.render.renderer import Views
from enface.face.render.sequence import render_views
from enface.face.render.settings import Method, ViewSettings
from enface.face.render.views import VIEWS, ViewName
from enface.face.shape.model import FaceModel
from enface.face.tracking.choice import FaceChoice, choose_person, describe, parse_face
from enface.face.tracking.footage import Source
from enface.face.tracking.motion import Motion
from enface.face.tracking.people import Person
from enface.face.tracking.scan import Scan
from enface.media.audio import Soundtrack
from enface.media.frame import Frame

logger = logging.getLogger(__name__)


class Clip:
    """Everyone's landmarks in a video, a photo or a list of frames. Use it in a `with` block.

    Parameters
    ----------
    source : path, or uint8 pictures, or Frames
    method, face_model
        As in `frontalize`.
    settings : ViewSettings, optional
        In place of those two, such as a model's `views`.
    fps : float, optional
        Resample a video by timestamp first. For pictures, their rate; by default 25.
    threads : int, optional
        By default, all usable cores up to four. The result does not depend on it.

    Attributes
    ----------
    video : Video or None
    people : list of Person
        In order of appearance.
    times : ndarray, shape (n_frames,)
    settings : ViewSettings
    """

    def __init__(
        self,
        source: Source,
        *,
        method: Method = "dynamic",
        face_model: FaceModel | PathLike | None = None,
        settings: ViewSettings | None = None,
        fps: float | Fraction | None = None,
        threads: int | None = None,
        progress: Progress = silent,
    ) -> None:
        self.settings = settings or ViewSettings.of(method, face_model)
        self.scan = Scan(
            source, face_model=self.settings.face_model, fps=fps, threads=threads, progress=progress
        )
        self.name, self.video = self.scan.footage.name, self.scan.footage.video
        self.people, self.times, self.shape = self.scan.people, self.scan.times, self.scan.shape
        self.sound = self.video.soundtrack if self.video else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.scan.close()

    def using(self, settings: ViewSettings) -> Self:
        """The same landmarks, to be fitted and rendered in another way."""
        other = copy.copy(self)
        other.settings = settings
        return other

    def excerpt(self, frames: range, sound: Soundtrack | None) -> Self:
        """Some frames as a clip of their own, with this sound. Use it in a `with` block."""
        part = copy.copy(self)
        part.scan = self.scan.excerpt(frames)
        part.times, part.sound = part.scan.times, sound
        return part

    def choose(self, face: FaceChoice = "largest") -> Person:
        """Pick `largest`, `left`, `right`, `speaking` or a number from 1."""
        if parse_face(face) != "speaking":
            return choose_person(self.people, face, name=self.name)
        from enface.synchrony.speaking import choose_face  # slow to import

        return choose_face(self.scan, face)

    def fit(self, person: Person) -> Motion:
        """Fit one person in every frame that shows them."""
        return self.scan.fit(person, self.settings.face_model, smoothing=self.settings.smoothing)

    def follow(self, face: FaceChoice = "largest") -> Motion:
        """`choose` and `fit`, and log what a user should know of the clip."""
        person = self.choose(face)
        log_notices(self, face)
        return self.fit(person)

    def views(
        self, motion: Motion, names: str | Sequence[ViewName], *, faces_only: bool = False
    ) -> Iterator[tuple[Frame, Views]]:
        """Each frame with its views: `mouth`, `face` or both.

        `faces_only` saves decoding the video again, if the frames' own pictures are not needed.
        """
        wanted = parse_names(names, VIEWS, parameter="names")
        return render_views(self.scan, motion, self.settings, wanted, faces_only=faces_only)


def notices(clip: Clip, face: FaceChoice | None = None) -> list[str]:
    """What a user should know: damage to the file, and whom the default `face` picks."""
    found = [clip.video.damage] if clip.video and clip.video.damage else []
    if clip.scan.was_crowded:
        found.append(f"more than {MAX_FACES} faces are in view at once; the others are left out")
    if face == "largest" and len(clip.people) > 1:
        found.append(
            f"{len(clip.people)} faces found ({describe(clip.people)}); following face "
            f"{clip.people.index(clip.choose()) + 1}; choose another with `face`"
        )
    return found


def log_notices(clip: Clip, face: FaceChoice | None = None) -> None:
    """Log the `notices`."""
    for notice in notices(clip, face):
        logger.warning("%s: %s", clip.name, notice)
