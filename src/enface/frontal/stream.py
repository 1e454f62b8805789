"""Frontalizing a frame at a time, with no look ahead: for a camera or a data loader."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from statistics import fmean

import numpy as np

from enface.core.arrays import Floats, Image
from enface.core.choices import parse_names
from enface.core.errors import InputError, UsageError
from enface.core.files import PathLike
from enface.face.geometry.camera import project
from enface.face.landmarks import indices
from enface.face.landmarks.rules import COVERS
from enface.face.render.renderer import Renderer, Views
from enface.face.render.settings import Method, ViewSettings
from enface.face.render.views import VIEWS, ViewName
from enface.face.shape.head import HeadFitter, estimate_identity, without_perspective
from enface.face.shape.model import FaceModel, as_model
from enface.face.shape.pose_state import PoseState
from enface.face.shape.steady import PoseFilter
from enface.face.tracking.cameras import LiveCamera
from enface.face.tracking.choice import FaceChoice, choose_person, parse_face
from enface.face.tracking.confidence import confidence
from enface.face.tracking.motion import FaceState
from enface.face.tracking.off_axis import is_off_axis, seen_on_axis
from enface.face.tracking.people import Person, join_tracklets
from enface.face.tracking.shots import LiveShots
from enface.face.tracking.tracker import FaceTracker
from enface.face.tracking.tracklet import Observation
from enface.media.frame import Frame
from enface.media.image import as_rgb
from enface.media.lens import checked_fov
from enface.media.video import exact_rate

# The person's shape, and so the views' place, is learned from their first frames and then held.
_LEARNING_FRAMES = 50


@dataclass(frozen=True, repr=False, eq=False)
class FrontalFrame:
    """One frame's result. The fields are those of `Track` and `Frontalized`, for one frame."""

    time: float
    found: bool
    confidence: float
    angles: Floats
    position: Floats
    scale: float
    distance: float
    landmarks: Floats
    mouth: Image | None
    face: Image | None

    def __repr__(self) -> str:
        seen = f"confidence {self.confidence:.2f}" if self.found else "no face"
        return f"FrontalFrame(at {self.time:.3f} s, {seen})"

    @property
    def lip_opening(self) -> float:
        return float(indices.lip_opening(self.landmarks))

    @property
    def lip_width(self) -> float:
        return float(indices.lip_width(self.landmarks))


class FrameStream:
    """Follows the person that `face` picks when someone first comes into view, and no one else.

    Make a new stream for each clip or person.

    Parameters
    ----------
    fps : float
        The frame rate, for frames that are pushed without a time.
    views : names, or a text with commas
        `mouth`, `face` or both.
    method, face, fov, face_model
        As in `frontalize`.
    """

    def __init__(
        self,
        *,
        fps: float | Fraction = 25,
        views: str | Sequence[ViewName] = ("mouth", "face"),
        method: Method = "dynamic",
        face: FaceChoice = "largest",
        face_model: FaceModel | PathLike | None = None,
        fov: float | None = None,
    ) -> None:
        self._camera = LiveCamera(checked_fov(fov))
        self._period, self._face = float(1 / exact_rate(fps)), parse_face(face)
        if self._face == "speaking":
            raise UsageError("a stream has no sound, so `face='speaking'` cannot choose")
        self._names = parse_names(views, VIEWS, parameter="views")
        settings, self._model = ViewSettings.of(method), as_model(face_model)
        self._settings = settings
        self._tracker = FaceTracker(self._model.appearance)
        self._shot_finder = LiveShots()
        self._person: Person | None = None
        identity = np.zeros(len(self._model.identity))
        self._fitter = HeadFitter(self._model, identity, dynamic=settings.smoothing)
        self._pose_filter = PoseFilter()
        self._first_faces: list[Floats] = []
        self._first_shapes: list[Floats] = []
        self._covers: deque[tuple[float, float]] = deque()
        self._count, self._time = 0, -self._period

    def push(self, pixels: Image, time: float | None = None) -> FrontalFrame:
        """Take the next uint8 RGB frame, at `time` in seconds or else at the next tick of `fps`."""
        time = self._time + self._period if time is None else time
        if self._count and not time > self._time:
            raise InputError(f"frame {self._count}: its time, {time}, is not after the last one's")
        frame = Frame(self._count, time, as_rgb(pixels, name=f"frame {self._count}"))
        self._shot_finder.add(frame)
        seen = self._own(self._tracker.push(frame))
        seconds, self._time, self._count = time - self._time, time, self._count + 1
        if seen is None:
            blank, nowhere = Views.blank(self._names).pixels, np.full_like(self._model.mean, np.nan)
            no_pose = (np.full(3, np.nan), np.full(2, np.nan), np.nan, np.nan)
            return FrontalFrame(
                time, False, 0.0, *no_pose, nowhere, blank.get("mouth"), blank.get("face")
            )

        camera = self._camera.after(seen, self._shot_finder.latest())
        points = seen.mesh.points
        if is_off_axis(points, camera):
            points = seen_on_axis(frame.picture, points, camera)
        is_learning = len(self._first_faces) < _LEARNING_FRAMES
        if is_learning:
            self._first_faces.append(points)
            faces = (without_perspective(self._model, face, camera) for face in self._first_faces)
            self._identity = estimate_identity(self._model, faces)
            self._fitter.change_identity(self._identity)
        step_seconds = seconds if seen.flow.any() else None
        head = self._fitter.step(points, camera, seen.flow, step_seconds)
        if is_learning:
            self._first_shapes.append(head.step.vertices)
            usual = np.mean(self._first_shapes, axis=0)
            self._renderer = Renderer(
                self._model,
                self._identity,
                usual,
                self._settings,
                self._names,
            )
        steadied, _, _ = self._pose_filter.step(
            np.array(head.pose), head.change, head.change_covariance
        )
        pose = PoseState.from_vectors(steadied)
        (rigid,), centre = pose.poses(), self._model.steady_centre(head.step.vertices)
        to_picture = camera.head_matrix(rigid, centre)
        state = FaceState(rigid, to_picture, points, head.step.vertices, head.step.expression)
        views = self._renderer(frame.picture, state).pixels
        (trust,) = confidence(
            pose,
            points[None],
            np.array([head.misfit]),
            np.array([seen.mesh.presence]),
            np.array([seen.mesh.exposure.contrast]),
            np.array([self._cover(seen)]),
            frame.picture.shape,
        )
        assert self._person is not None
        is_frozen = seen.tracklet.freezes.is_frozen(time) and not self._person.is_still
        return FrontalFrame(
            time=time,
            found=True,
            confidence=0.0 if is_frozen else float(trust),
            angles=pose.degrees,
            position=project(self._model.centre[None], to_picture)[0],
            scale=rigid.scale,
            distance=camera.distance_to(rigid.apply(centre), rigid.scale),
            landmarks=state.landmarks,
            mouth=views.get("mouth"),
            face=views.get("face"),
        )

    def _cover(self, seen: Observation) -> float:
        """The mean log odds of a cover in the latest frames."""
        self._covers.append((seen.time, seen.mesh.cover))
        while seen.time - self._covers[0][0] > COVERS.window_seconds / 2:
            self._covers.popleft()
        return fmean(odds for _, odds in self._covers)

    def _own(self, observations: list[Observation]) -> Observation | None:
        """The observation that is the followed person's, if one is."""
        by_tracklet = {observation.tracklet: observation for observation in observations}
        if self._person is None:
            people = join_tracklets(by_tracklet)
            if len(people) < (self._face if isinstance(self._face, int) else 1):
                return None
            self._person = choose_person(people, self._face, name="stream")
        if self._person.tracklets[-1] not in by_tracklet and by_tracklet:
            person, shots = self._person, self._shot_finder.latest()
            margins = {
                t: person._match_margin(Person(t)) + 2 * person._continues_as(t, shots)
                for t in by_tracklet
            }
            likeliest = max(margins, key=margins.__getitem__)
            if margins[likeliest] > 0:
                person._add(likeliest)
                del person.tracklets[:-1]
        return by_tracklet.get(self._person.tracklets[-1])
