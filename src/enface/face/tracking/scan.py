"""The first pass over a clip: everyone's landmarks, from which any one person can be fitted.

Scanning all of it first is what lets identity, the choice of face and the smoothing use all of it.
"""

import copy
import weakref
from array import array
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from itertools import repeat
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import numpy as np

from enface.core.arrays import Ints, evenly_spread
from enface.core.errors import InputError
from enface.core.processes import map_on_cores
from enface.core.progress import Progress, counted
from enface.core.threads import serial_libraries
from enface.face.geometry.camera import Camera, Lens
from enface.face.landmarks.appearance import FaceDescriber
from enface.face.landmarks.finder import MAX_FACES
from enface.face.shape.model import FaceModel, as_model
from enface.face.tracking.cameras import Cameras, find_cameras
from enface.face.tracking.footage import Footage, TrackedPiece
from enface.face.tracking.keyframes import Keyframes
from enface.face.tracking.motion import Motion
from enface.face.tracking.observations import Observations
from enface.face.tracking.off_axis import is_off_axis, seen_on_axis
from enface.face.tracking.people import Person, join_tracklets
from enface.face.tracking.piece_scan import PieceScan, PieceScanner, load_networks
from enface.face.tracking.saved_pieces import SavedPieces
from enface.face.tracking.seams import Seam
from enface.face.tracking.settings import FitSettings
from enface.face.tracking.shots import ShotFinder
from enface.face.tracking.tracklet import Tracklet
from enface.media.frame import Frame
from enface.media.pieces import IrregularVideoError, VideoPiece, cut_into_pieces

_OFF_AXIS_SAMPLES = 32
_STAGE = "finding faces"


class Scan:
    """The `people` of some footage, its frames' `times` and `shape`, and its `cuts`.

    `close` it when done.
    """

    @serial_libraries()
    def __init__(self, footage: Footage, face_model: FaceModel | None, progress: Progress) -> None:
        progress("loading (slow the first time)", 0, None)
        self.footage = footage
        self._first = 0
        pieces = cut_into_pieces(footage.video) if footage.video else []
        if pieces:
            # The decoder may find damage that the list of packets does not show.
            with suppress(IrregularVideoError), self._starting_anew() as files:
                scratch = TemporaryDirectory(prefix="enface-", ignore_cleanup_errors=True)
                folder = Path(files.enter_context(scratch))
                self._scan_pieces(pieces, _scanner(footage, face_model), folder, progress)
        if not footage.pieces:
            with self._starting_anew():
                self._scan_in_one_go(as_model(face_model).appearance, progress)
        self.times = np.array(self._times)
        shots = self._shot_finder.shots(self.times)
        self.people, self.cuts = join_tracklets(self._rows, shots), shots.cuts
        self._all_times, self._cut_frames = self.times, np.searchsorted(self.times, shots.cuts)
        self._found_cameras: dict[Person, Cameras] = {}

    @property
    def seconds(self) -> float:
        """How long the picture lasts."""
        return float(self.times[-1] + 1 / self.footage.rate)

    @property
    def pieces(self) -> list[TrackedPiece]:
        """Those that it can be worked on in. A short video has none, and nor has an excerpt."""
        return self.footage.pieces if len(self.times) == len(self._all_times) else []

    @property
    def processes(self) -> int:
        """How many are worth starting."""
        return min(self.footage.cores, len(self.pieces)) or 1

    @property
    def notices(self) -> list[str]:
        """What a user should know of the picture."""
        found = []
        if self._was_crowded:
            found.append(
                f"more than {MAX_FACES} faces are in view at once; the others are left out"
            )
        if freezes := sorted(span for person in self.people for span in person.freezes):
            first = "{:.1f}-{:.1f} s".format(*freezes[0])
            where = (
                f"at {first}" if len(freezes) == 1 else f"{len(freezes)} times, first at {first}"
            )
            found.append(f"a face's picture freezes {where}; its confidence is 0 there")
        return found

    @serial_libraries()
    def fit(self, person: Person, settings: FitSettings, progress: Progress) -> Motion:
        """Fit one person in every frame that shows them."""
        first, stop = self._first, self._first + len(self.times)
        unbroken: list[array[int]] = []
        for tracklet in person.tracklets:
            if not (unbroken and tracklet.predecessor):
                unbroken.append(array("q"))
            begins = tracklet.first.index
            unbroken[-1] += self._rows[tracklet][max(first - begins, 0) : max(stop - begins, 0)]
        cameras = self._cameras(person, settings)
        is_frozen = np.zeros(len(self._all_times), bool)
        for start, end in np.searchsorted(self._all_times, person.freezes).tolist():
            is_frozen[start : end + 1] = True
        motion = Motion(
            self._observations,
            self._keyframes,
            [self._on_axis(np.array(rows), cameras) for rows in unbroken if rows],
            self.times,
            self.shape,
            first=first,
            face_model=settings.face_model,
            cameras=cameras,
            is_frozen=is_frozen[first:stop],
            smoothing=settings.smoothing,
            cores=self.processes,
            progress=progress,
        )
        # A long film has hundreds of people, so a fit that no one holds lets go of its file.
        self._temporary_files.callback(weakref.finalize(motion, motion.shapes.close))
        return motion

    def excerpt(self, frames: range) -> Self:
        """Some of the frames as a scan of their own, counted from 0. Close it before this one."""
        part = copy.copy(self)
        part._first, part._temporary_files = self._first + frames.start, ExitStack()
        part.times = self.times[frames.start : frames.stop] - self.times[frames.start]
        part.cuts = ()
        return part

    def frames(self, numbers: Iterable[int], *, faces_only: bool) -> Iterator[Frame]:
        """Some frames again, in order. With `faces_only`, pixels far from a face are slow."""
        for index in numbers:
            picture = self.footage.picture(self._first + index, faces_only=faces_only)
            yield Frame(index, float(self.times[index]), picture)

    def close(self) -> None:
        """Delete the temporary files, those of the fits too."""
        self._temporary_files.close()

    def _cameras(self, person: Person, settings: FitSettings) -> Cameras:
        """They are found from all of the footage, so its excerpts share them."""
        if settings.projection == "orthographic":
            return Cameras()
        if settings.fov is not None:
            return Cameras([Camera(lens=Lens.with_fov(settings.fov, self.shape))])
        if person not in self._found_cameras:
            rows = np.concatenate([self._rows[t] for t in person.tracklets])
            frames = [t.first.index + np.arange(len(self._rows[t])) for t in person.tracklets]
            fov = self.footage.tagged_fov(self.shape)
            self._found_cameras[person] = find_cameras(
                self._observations,
                rows,
                np.concatenate(frames),
                self._cut_frames,
                Lens.with_fov(fov, self.shape) if fov else None,
            )
        return self._found_cameras[person]

    def _on_axis(self, rows: Ints, cameras: Cameras) -> Ints:
        """A tracklet's rows; or new ones with better landmarks, if it strays far off the axis."""
        if not any(camera.lens for camera in cameras.by_shot):
            return rows
        sample = self._observations.read(rows[evenly_spread(len(rows), _OFF_AXIS_SAMPLES)])
        if not any(map(is_off_axis, sample["points"], cameras.at(sample["index"]))):
            return rows
        first = len(self._observations)
        for row in rows:
            seen = self._observations.read(np.array([row]))
            picture = self.footage.picture(int(seen["index"][0]), faces_only=True)
            seen["points"] = seen_on_axis(picture, seen["points"][0], *cameras.at(seen["index"]))
            seen["is_measured"] = True
            self._observations.append(seen)
        return first + np.arange(len(rows))

    @contextmanager
    def _starting_anew(self) -> Iterator[ExitStack]:
        """Empty stores for the first pass. Their files stay if it succeeds."""
        self._rows: dict[Tracklet, array[int]] = {}
        self._shot_finder, self._times, self._was_crowded = ShotFinder(), array("d"), False
        with ExitStack() as files:
            self._observations = files.enter_context(closing(Observations()))
            self._keyframes = files.enter_context(closing(Keyframes()))
            files.callback(self.footage.close)
            yield files
            self._temporary_files = files.pop_all()

    def _scan_in_one_go(self, describer: FaceDescriber, progress: Progress) -> None:
        frames, faces = self.footage.read()
        total = self.footage.video.expected_frames if self.footage.video else None
        frames = counted(_of_one_size(frames, self.footage.name), progress, _STAGE, total)
        scan = PieceScan(faces)
        with ExitStack() as on_failure:
            on_failure.callback(scan.close)
            scan.track(
                frames,
                describer,
                Seam(),
                stride=self.footage.stride,
                on_two_cores=self.footage.cores > 1,
            )
            on_failure.pop_all()
        self._add(scan, Seam())

    def _scan_pieces(
        self, pieces: list[VideoPiece], scanner: PieceScanner, folder: Path, progress: Progress
    ) -> None:
        scanned, seam, tracked = partial(scanner, folder=folder), Seam(), []
        with closing(self._guesses(pieces, scanned)) as guesses:
            for piece, guess in zip(pieces, guesses, strict=True):
                if guess and not _misses_something(guess, piece, seam):
                    scan = guess
                else:
                    if guess:
                        guess.close()
                    scan = scanned(piece, seam)
                self._add(scan, seam)
                seam = scan.seam
                tracked.append(TrackedPiece(piece, scan.faces))
                progress(_STAGE, piece.numbers.stop, piece.frames_in_video)
        self.footage.keep_pieces(tracked)

    def _guesses(
        self, pieces: list[VideoPiece], scanned: Callable[[VideoPiece], PieceScan]
    ) -> Generator[PieceScan | None, None, None]:
        """Each piece as it is scanned without knowing the one before, if that saves time."""
        cores = min(self.footage.cores, len(pieces))
        if self.footage.saved_pieces:
            yield from map(SavedPieces(self.footage.saved_pieces).load, pieces)
        elif cores > 1:
            yield from map_on_cores(scanned, pieces, cores=cores, warm_up=load_networks)
        else:
            yield from repeat(None, len(pieces))

    def _add(self, scan: PieceScan, seam: Seam) -> None:
        """Take in the next piece, whose rows count on from those before, and its files."""
        first_row, flows = len(self._observations), seam.join(scan.opening)
        flow_by_row = {scan.rows[tracklet][0]: flow for tracklet, flow in flows.items()}
        self._observations.add_piece(scan.observations, flow_by_row)
        self._keyframes.add_piece(scan.keyframes, first_row)
        for tracklet, rows in scan.rows.items():
            self._rows[tracklet] = array("q", (first_row + row for row in rows))
        for block in scan.frames.blocks():
            self._times.extend(block["time"].tolist())
            for glance in block["glance"]:
                self._shot_finder.add_glance(glance)
        scan.frames.close()
        self.shape = scan.shape
        self._was_crowded |= scan.was_crowded


def unsaved_pieces(
    footage: Footage, face_model: FaceModel | None, folder: Path
) -> list[Callable[[], None]] | None:
    """Calls that scan into `folder` the pieces which it lacks. None for footage without pieces."""
    if not (pieces := cut_into_pieces(footage.video) if footage.video else []):
        return None
    saved, scanner = SavedPieces(folder), _scanner(footage, face_model)
    return [partial(saved.scan_and_save, scanner, own) for own in pieces if not saved.has(own)]


def _scanner(footage: Footage, face_model: FaceModel | None) -> PieceScanner:
    return PieceScanner(as_model(face_model).appearance, footage.keeps_whole_faces, footage.stride)


def _misses_something(guess: PieceScan, piece: VideoPiece, seam: Seam) -> bool:
    """Whether a piece would be tracked differently, if it knew what the one before left."""
    found = guess.found_at_once
    return not seam.is_picked_up(found) and any(seam.missed(next(iter(piece)), found))


def _of_one_size(frames: Iterable[Frame], name: str) -> Iterator[Frame]:
    shapes = set()
    for frame in frames:
        shapes.add(frame.picture.shape)
        if len(shapes) > 1:
            break
        yield frame
    if len(shapes) != 1:
        raise InputError(f"{name}: expected one or more frames, all of one size")
