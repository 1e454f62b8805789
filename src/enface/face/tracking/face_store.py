"""Keeping the pixels around each face, so that rendering need not decode the video again."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from enface.core.arrays import Floats, Image, Picture
from enface.core.errors import SetupError
from enface.core.spool import ScratchFile
from enface.face.landmarks.mesh import FaceMesh
from enface.face.shape.turn import signed_yaw
from enface.media.planar import PlanarPicture

# On disk. It holds several minutes of a face that is a third as high as a 720p frame.
_MOST_BYTES = 2**30
# Each view lies within this many sides of the network's crop, unless the head is tilted far.
_FACE_SIDES = 1.1
_MOUTH_SIDES = 0.72
_LIP_MIDDLE = 13
_MOUTH_ALONE_DEGREES = 12  # at larger turns, the mouth view reaches as far as the neck


class Cutting(NamedTuple):
    """A region of a frame, and where the file has its samples."""

    rows: slice
    columns: slice
    position: int
    length: int
    gains: Floats

    def holds(self, rows: slice, columns: slice) -> bool:
        pairs = ((self.rows, rows), (self.columns, columns))
        return all(own.start <= asked.start and asked.stop <= own.stop for own, asked in pairs)


def _region_of(face: FaceMesh, *, whole: bool) -> tuple[float, float, float]:
    """The x, y and half the side of the square that the face view needs, or the mouth view."""
    crop, (x, y, _) = face.next_crop, face.points[_LIP_MIDDLE].tolist()
    if whole or abs(signed_yaw(face.points)) > _MOUTH_ALONE_DEGREES:
        return crop.x, crop.y, _FACE_SIDES * crop.side / 2
    return x, y, _MOUTH_SIDES * crop.side / 2


class FaceStore:
    """`is_complete` until a face could not be kept.

    It keeps `whole` faces or only mouths, in up to a `share` of the room that a video has for them.
    """

    def __init__(self, *, whole: bool, share: float = 1.0, folder: Path | None = None) -> None:
        self.is_complete, self.file = True, ScratchFile(folder)
        self._whole, self._room = whole, share * _MOST_BYTES
        self.cuttings: dict[int, list[Cutting]] = {}

    def add(self, index: int, picture: Picture, face: FaceMesh) -> None:
        if not self.is_complete:
            return
        if not isinstance(picture, PlanarPicture) or self.file.size >= self._room:
            self.close()
            return
        x, y, reach = _region_of(face, whole=self._whole)
        rows, columns = (
            slice(*(int(min(max(middle + way, 0), size)) // 2 * 2 for way in (-reach, reach)))
            for middle, size in zip((y, x), picture.shape, strict=False)
        )
        samples = picture.packed(rows, columns)
        cutting = Cutting(rows, columns, self.file.size, len(samples), picture.gains)
        try:
            self.file.append(samples)
        except SetupError:  # no room; decoding again needs none
            self.close()
            return
        self.cuttings.setdefault(index, []).append(cutting)

    def picture(
        self, index: int, shape: tuple[int, int], whole: Callable[[int], Picture]
    ) -> Picture:
        """A frame's picture, exactly as `whole` gives it. That is asked for pixels not kept."""
        return _StoredPicture(self, whole, index, shape)

    def region(
        self, index: int, rows: slice, columns: slice
    ) -> tuple[PlanarPicture, slice, slice] | None:
        """A kept picture that holds a region of a frame, and the region within it."""
        for kept in self.cuttings.get(index, ()):
            if kept.holds(rows, columns):
                samples = self.file.read(kept.position, kept.length)
                top, left = kept.rows.start, kept.columns.start
                shape = (kept.rows.stop - top, kept.columns.stop - left)
                return (
                    PlanarPicture.unpacked(samples, shape, kept.gains),
                    slice(rows.start - top, rows.stop - top),
                    slice(columns.start - left, columns.stop - left),
                )
        return None

    def close(self) -> None:
        """Delete the file."""
        self.is_complete = False
        self.cuttings.clear()
        self.file.close()


class _StoredPicture:
    def __init__(
        self, store: FaceStore, whole: Callable[[int], Picture], index: int, shape: tuple[int, int]
    ) -> None:
        self.shape: tuple[int, ...] = (*shape, 3)
        self._store, self._whole, self._index = store, whole, index

    def __getitem__(self, region: tuple[slice, slice], /) -> Image:
        picture, rows, columns = self._holding(*region)
        return picture[rows, columns]

    def halved(self, rows: slice, columns: slice) -> Image:
        picture, rows, columns = self._holding(rows, columns)
        assert isinstance(picture, PlanarPicture)
        return picture.halved(rows, columns)

    def _holding(self, rows: slice, columns: slice) -> tuple[Picture, slice, slice]:
        rows, columns = slice(*rows.indices(self.shape[0])), slice(*columns.indices(self.shape[1]))
        kept = self._store.region(self._index, rows, columns)
        return kept or (self._whole(self._index), rows, columns)
