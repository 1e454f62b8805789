"""The two layouts of test data, and which photos are the gallery and which the probes."""

import itertools
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from enface.core.arrays import Image
from enface.core.errors import InputError
from enface.core.tables import read_table
from enface.datasets.people import read_people
from enface.face.geometry.sampling import sample_affine
from enface.face.landmarks.finder import find_faces
from enface.hallucination.pictures import resize, with_channels
from enface.media.image import as_rgb, read_image

logger = logging.getLogger(__name__)

TABLE = "labels.tsv"
_COLUMNS = ("file", "person", "series", "tilt", "pan", "face_cx", "face_cy", "face_h")
_NEAR_FRONTAL_DEGREES = 15
_PROBE_PAN_DEGREES = (15, 30)
_CROP_FACE_HEIGHTS = 1.2  # a crop's side, as a multiple of the height of the face's box
_TINY_SIDE_PIXELS = 20  # the paper's size for a low-resolution crop


@dataclass(frozen=True)
class Photo:
    """A photo's path in the folder, whose it is, its pose's name, and the crop around its face."""

    name: str
    person: str
    pose: str
    crop: Image


@dataclass(frozen=True)
class Split:
    """Probes, and the gallery that they are restored from."""

    gallery: list[Photo]
    probes: list[Photo]


@dataclass(frozen=True)
class Dataset:
    """`tiny_height` is the protocol's height for inputs, or None to take crops as they are."""

    tuning: Split
    test: Split
    tiny_height: int | None

    def sharp(self, photo: Photo, scale: int, tiny_height: int | None) -> Image:
        """A crop at the size of the result: its middle, in whole blocks."""
        height, width = photo.crop.shape[:2]
        rows = tiny_height or self.tiny_height or height // scale
        step = 1 if rows == height // scale and not self.tiny_height else height / (rows * scale)
        columns = int(width / step / scale + 1e-6)
        if min(rows, columns) < 3:
            raise InputError(f"{photo.name}: shrunk {scale} times, too few pixels are left")
        top, left = (
            (size - round(n * scale * step)) // 2 for size, n in ((height, rows), (width, columns))
        )
        middle = photo.crop[
            top : top + round(rows * scale * step), left : left + round(columns * scale * step)
        ]
        return resize(middle, (rows * scale, columns * scale))


def read_dataset(folder: Path) -> Dataset:
    """Read a folder with a table of poses, or else one with a subfolder for each person."""
    return _read_posed(folder) if (folder / TABLE).exists() else _read_by_person(folder)


def _read_posed(folder: Path) -> Dataset:
    """Pointing'04: the gallery is series 2, near frontal, and the probes are series 1, turned."""
    parts: dict[str, list[tuple[float, Photo]]] = {"gallery": [], "tuning": [], "test": []}
    for row in read_table(folder / TABLE, _COLUMNS):
        series, tilt, pan, x, y, height = map(row.number, _COLUMNS[2:])
        turn = float(np.hypot(tilt, pan))
        if series == 2 and turn <= _NEAR_FRONTAL_DEGREES:
            part = "gallery"
        elif series == 1 and abs(pan) in _PROBE_PAN_DEGREES and abs(tilt) <= _NEAR_FRONTAL_DEGREES:
            part = "tuning" if tilt else "test"
        else:
            continue
        picture = read_image(row.path("file"))
        if not 8 <= height <= 2 * len(picture):
            raise InputError(
                f"{row.where}: face_h must be the face's height in pixels, not {height:g}"
            )
        name = Path(row["file"].replace("\\", "/")).as_posix()
        photo = Photo(name, row["person"], f"±{abs(pan):g}°", _square(picture, x, y, height))
        parts[part].append((turn, photo))
    if empty := [name for name, photos in parts.items() if not photos]:
        raise InputError(f"{folder / TABLE}: no row has the series and pose of a {empty[0]} photo")
    gallery = [photo for _, photo in sorted(parts["gallery"], key=lambda pair: pair[0])]
    tuning, test = ([photo for _, photo in parts[name]] for name in ("tuning", "test"))
    return Dataset(Split(gallery, tuning), Split(gallery, test), _TINY_SIDE_PIXELS)


def _read_by_person(folder: Path) -> Dataset:
    """ORL: each person's last photo is the probe, and the middle one is the probe for tuning."""
    photos = [
        Photo(photo.file, photo.person, "", np.atleast_3d(read_image(photo.path, keep_grey=True)))
        for photo in read_people(folder, "photos")
    ]
    are_crops = (
        len({photo.crop.shape[:2] for photo in photos}) == 1 and max(photos[0].crop.shape) <= 256
    )
    photos = photos if are_crops else [face for photo in photos for face in _cropped(photo)]
    channels = max((photo.crop.shape[2] for photo in photos), default=1)
    photos = [replace(photo, crop=with_channels(photo.crop, channels)) for photo in photos]
    people = [list(own) for _, own in itertools.groupby(photos, lambda photo: photo.person)]
    test = [own[-1] for own in people if len(own) >= 3]
    tuning = [own[len(own) // 2 - 1] for own in people if len(own) >= 3]
    if not test:
        raise InputError(
            f"{folder}: needs a subfolder of three or more photos of a person, or {TABLE}"
        )
    splits = Split(_without(photos, test + tuning), tuning), Split(_without(photos, test), test)
    return Dataset(*splits, None if are_crops else _TINY_SIDE_PIXELS)


def _without(photos: Sequence[Photo], others: Sequence[Photo]) -> list[Photo]:
    names = {photo.name for photo in others}
    return [photo for photo in photos if photo.name not in names]


def _cropped(photo: Photo) -> list[Photo]:
    faces = find_faces(as_rgb(photo.crop))
    if len(faces) != 1:
        logger.warning("%s: left out: it shows %d faces", photo.name, len(faces))
        return []
    low, high = faces[0].points.min(axis=0), faces[0].points.max(axis=0)
    x, y, _ = (low + high) / 2
    return [replace(photo, crop=_square(photo.crop, x, y, high[1] - low[1]))]


def _square(picture: Image, x: float, y: float, face_height: float) -> Image:
    side = round(_CROP_FACE_HEIGHTS * face_height)
    corner = np.round([x - side / 2, y - side / 2])
    return np.atleast_3d(sample_affine(picture, np.column_stack([np.eye(2), corner]), (side, side)))
