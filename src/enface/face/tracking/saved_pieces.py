"""The scans of a video's pieces in a folder, so that other machines and later runs can use them."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from enface.core.errors import InputError
from enface.core.object_files import load_objects, save_objects
from enface.core.staging import scratch_folder
from enface.face.landmarks.appearance import Descriptor
from enface.face.landmarks.crop import Crop
from enface.face.landmarks.exposure import Exposure
from enface.face.landmarks.mesh import FaceMesh
from enface.face.tracking.face_store import Cutting, FaceStore
from enface.face.tracking.heads import Head
from enface.face.tracking.piece_scan import PieceScan, PieceScanner
from enface.face.tracking.seams import Seam
from enface.face.tracking.stillness import Freezes, Liveliness
from enface.face.tracking.tracklet import Snapshot, Tracklet
from enface.media.pieces import VideoPiece

_KIND = "scan of a piece"
_SUMMARY = "summary.npz"
_CLASSES = (
    Crop,
    Cutting,
    Descriptor,
    Exposure,
    FaceMesh,
    Freezes,
    Head,
    Liveliness,
    Seam,
    Snapshot,
    Tracklet,
)
_ATTRIBUTES = ("rows", "opening", "shape", "found_at_once", "seam", "was_crowded")


@dataclass(frozen=True)
class SavedPieces:
    """`folder` must be for one video, as it is now, under one release and one set of settings."""

    folder: Path

    def has(self, piece: VideoPiece) -> bool:
        return self._place(piece).is_dir()

    def scan_and_save(self, scanner: PieceScanner, piece: VideoPiece) -> None:
        """The piece's folder appears whole, or not at all."""
        with scratch_folder(self.folder) as scratch:
            (staged := scratch / "piece").mkdir()
            scan = scanner(piece, folder=staged)
            files = {
                name: file for name, file in scan.files.items() if file.size and not file.is_closed
            }
            for name, file in files.items():
                file.keep_as(staged / name)
            summary = {name: getattr(scan, name) for name in _ATTRIBUTES} | {
                "keyframes": scan.keyframes.rows,
                "cuttings": scan.faces.cuttings if scan.faces.is_complete else None,
                "checksums": {name: _checksum(staged / name) for name in files},
            }
            save_objects(staged / _SUMMARY, summary, kind=_KIND, classes=_CLASSES)
            staged.rename(self._place(piece))

    def load(self, piece: VideoPiece) -> PieceScan | None:
        """None if the piece was not saved, or has been damaged since."""
        place, scan = self._place(piece), PieceScan(FaceStore(whole=False, share=0))
        try:
            summary = load_objects(place / _SUMMARY, kind=_KIND, classes=_CLASSES)
            for name, file in scan.files.items():
                if name in summary["checksums"]:
                    if _checksum(place / name) != summary["checksums"][name]:
                        return None
                    file.read_from(place / name)
        except (InputError, OSError):
            return None
        for name in _ATTRIBUTES:
            setattr(scan, name, summary[name])
        scan.keyframes.rows = summary["keyframes"]
        if summary["cuttings"] is None:
            scan.faces.close()
        else:
            scan.faces.cuttings = summary["cuttings"]
        return scan

    def _place(self, piece: VideoPiece) -> Path:
        return self.folder / f"{piece.numbers.start}-{piece.numbers.stop}"


def _checksum(path: Path) -> str:
    """A power cut can leave a file that has its size, and not its content."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
