"""The output `crop`: an unwarped, steady square around the whole head."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from enface.clip import Clip
from enface.core.arrays import Floats, Image, Picture
from enface.core.errors import UsageError
from enface.datasets.outputs import CROP_HEADER, SIGNATURE
from enface.face.geometry.framing import face_boxes, head_boxes, in_picture, steady_corners
from enface.face.geometry.sampling import sample_affine
from enface.face.tracking.tracks import Poses
from enface.media.frame import Frame
from enface.media.image import write_image
from enface.media.pieces import VideoPiece
from enface.media.writer import EncodedFrame, PieceEncoder, VideoWriter

CROP_SIZE = 512  # pixels
CROP_MARGIN = 0.1  # of the head's size, on each side
_SIZES = range(32, 2049, 2)
_LARGEST_MARGIN = 2.0


@dataclass(frozen=True)
class CropSettings:
    """The `size` of the square in pixels, and its `margin` on each side, as a share of the head."""

    size: int = CROP_SIZE
    margin: float = CROP_MARGIN

    def __post_init__(self) -> None:
        if not isinstance(self.size, int) or self.size not in _SIZES:
            raise UsageError(
                f"`crop_size` must be an even number from {_SIZES[0]} to {_SIZES[-1]}, "
                f"not {self.size}"
            )
        if not 0 <= self.margin <= _LARGEST_MARGIN:
            raise UsageError(
                f"`crop_margin` must be from 0 to {_LARGEST_MARGIN:g}, not {self.margin}"
            )


def write_crop(
    clip: Clip,
    poses: Poses,
    settings: CropSettings,
    path: Path,
    table: Path,
    open_writer: Callable[[tuple[int, int]], VideoWriter],
) -> None:
    """The video or the picture, and the table of its boxes."""
    squares = crop_squares(clip, poses, settings.margin)
    _write_boxes(table, poses, squares, settings.size)
    crops = _crops(clip.frames(), squares, settings.size)
    if clip.is_photo:
        write_image(path, next(crops)[0], software=SIGNATURE)
        return
    with open_writer((settings.size, settings.size)) as writer:
        if not clip._pieces:
            for pixels, time in crops:
                writer.write(pixels, time)
            return
        pieces = ((piece, squares[piece.numbers]) for piece in clip._pieces)
        for encoded in clip._map_pieces(partial(_encoded, settings.size), pieces, "cropping"):
            writer.write_encoded(encoded)


def _encoded(size: int, item: tuple[VideoPiece, Floats]) -> list[EncodedFrame]:
    piece, squares = item
    encoder = PieceEncoder((size, size), piece.video.rate)
    for pixels, time in _crops(piece, squares, size):
        encoder.write(pixels, time)
    return encoder.finish()


def _crops(frames: Iterable[Frame], squares: Floats, size: int) -> Iterator[tuple[Image, float]]:
    for frame, square in zip(frames, squares, strict=True):
        yield _cropped(frame.picture, square, size), frame.time


def crop_squares(clip: Clip, poses: Poses, margin: float) -> Floats:
    """(t, 3): left, top and side in the source. They are NaN in shots without the person."""
    heads = in_picture(head_boxes(poses.angles, poses.position, poses.scale), clip.shape)
    squares = np.full((len(poses), 3), np.nan)
    for shot in clip._shots:
        if poses.found[shot].any():
            largest = np.nanmax(heads[shot, 2:] - heads[shot, :2])
            # The margin gives way before the crop would reach beyond the picture.
            side = max(min(largest * (1 + 2 * margin), *clip.shape[:2]), largest, 1)
            size = np.full(2, side)
            squares[shot, :2] = steady_corners(heads[shot], size, clip.shape, float(clip.rate))
            squares[shot, 2] = side
    return squares


def _cropped(picture: Picture, square: Floats, size: int) -> Image:
    """What lies beyond the picture is black."""
    if np.isnan(square[2]):
        return np.zeros((size, size, 3), np.uint8)
    step = square[2] / size
    left, top = square[:2] + step / 2 - 0.5  # the middle of the first pixel
    pixels = sample_affine(picture, np.array([[step, 0, left], [0, step, top]]), (size, size))
    rows, columns = top + step * np.arange(size), left + step * np.arange(size)
    pixels[(rows < -1) | (rows > picture.shape[0])] = 0
    pixels[:, (columns < -1) | (columns > picture.shape[1])] = 0
    return pixels


def _write_boxes(path: Path, poses: Poses, squares: Floats, size: int) -> None:
    faces = face_boxes(poses.angles, poses.position, poses.scale)
    in_crop = np.clip((faces - np.tile(squares[:, :2], 2)) * size / squares[:, 2:], 0, size)
    table = np.column_stack([np.arange(len(poses)), poses.time, squares, in_crop])
    np.savetxt(path, table, "%d,%.6f" + ",%.1f" * 7, header=CROP_HEADER, comments="")
