"""The first pass over one piece of a video, or over all of a short one. Any process can do it."""

from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from enface.core.spool import ScratchFile, Spool
from enface.face.landmarks.appearance import FaceDescriber
from enface.face.landmarks.finder import networks
from enface.face.landmarks.mesh import FaceMesh
from enface.face.shape.model import shipped_model
from enface.face.tracking.face_store import FaceStore
from enface.face.tracking.keyframes import KeyframeStore
from enface.face.tracking.observations import OBSERVATION
from enface.face.tracking.seams import Seam
from enface.face.tracking.shots import GLANCE_SIDE
from enface.face.tracking.tracker import FaceTracker
from enface.face.tracking.tracklet import Observation, Tracklet
from enface.media.frame import Frame
from enface.media.pieces import VideoPiece

_FRAME = np.dtype([("time", np.float64), ("glance", np.uint8, (GLANCE_SIDE, GLANCE_SIDE, 3))])


class PieceScan:
    """What one piece shows. Its rows count from 0. To send it to another process, give a `folder`.

    Attributes
    ----------
    frames, observations : Spool
        Each frame's time and glance, and each face in each frame.
    rows : dict
        Each tracklet's observations.
    opening : dict
        The faces in the first frame.
    found_at_once : list of Crop
        Those of them that the first search found.
    seam : Seam
        What is left for the next piece.
    """

    def __init__(self, faces: FaceStore, folder: Path | None = None) -> None:
        self.frames, self.observations = Spool(_FRAME, folder), Spool(OBSERVATION, folder)
        self.keyframes, self.faces = KeyframeStore(folder), faces
        self.rows: dict[Tracklet, array[int]] = {}
        self.opening: dict[Tracklet, FaceMesh] = {}
        self.shape: tuple[int, ...] = ()

    def track(
        self,
        frames: Iterable[Frame],
        describer: FaceDescriber,
        seam: Seam,
        *,
        stride: int,
        on_two_cores: bool = False,
    ) -> None:
        """Follow all faces, those too that the piece before leaves at its `seam`."""
        tracker = FaceTracker(describer, stride)
        for seen in tracker.follow(self._noted(frames), seam, on_two_cores=on_two_cores):
            self._add(seen)
        self.found_at_once, self.seam = tracker.found_at_once, tracker.seam
        self.was_crowded = tracker.was_crowded
        for file in self.files.values():
            file.finish()

    @property
    def files(self) -> dict[str, ScratchFile]:
        stores = ("frames", "observations", "keyframes", "faces")
        return {name: getattr(self, name).file for name in stores}

    def close(self) -> None:
        """Delete the temporary files."""
        for file in self.files.values():
            file.close()

    def _noted(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        for frame in frames:
            if not self.shape:
                self.shape, self._first = frame.picture.shape, frame.index
            self.frames.append(np.array((frame.time, frame.glance(GLANCE_SIDE)), _FRAME))
            yield frame

    def _add(self, seen: Observation) -> None:
        mesh, row = seen.mesh, len(self.observations)
        self.rows.setdefault(seen.tracklet, array("q")).append(row)
        if mesh.is_measured:
            self.keyframes.offer(row, seen)
        signs = mesh.presence, mesh.exposure.contrast, mesh.cover, mesh.is_measured
        record = (seen.index, row, mesh.points, seen.flow, *signs)
        self.observations.append(np.array(record, OBSERVATION))
        self.faces.add(seen.index, seen.picture, mesh)
        if seen.index == self._first:
            self.opening[seen.tracklet] = mesh


@dataclass(frozen=True)
class PieceScanner:
    """Scans the pieces of one video, each with its files in a `folder`."""

    describer: FaceDescriber
    keeps_whole_faces: bool
    stride: int

    def __call__(self, piece: VideoPiece, seam: Seam | None = None, *, folder: Path) -> PieceScan:
        share = len(piece.numbers) / piece.frames_in_video
        faces = FaceStore(whole=self.keeps_whole_faces, share=share, folder=folder)
        scan = PieceScan(faces, folder)
        scan.track(piece, self.describer, seam or Seam(), stride=self.stride)
        return scan


def load_kernels() -> None:
    """Numba takes a while over the first kernel that a process uses."""
    _ = shipped_model().appearance


def load_networks() -> None:
    """What a new process does before it takes a piece."""
    load_kernels()
    _ = networks.mesh, networks.near, networks.far
