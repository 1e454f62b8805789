"""A gallery of good photos, ready to be drawn on, and its file.

The file has `photos` and `people`, and then either ready `crops` or each photo's head: the
`vertices` of its grid in millimetres, its square JPEG in `textures` (end to end, up to
`texture_ends`), a grey thumbnail of that, and a histogram of its brightness.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from enface.core.arrays import Floats, Image, Ints
from enface.core.errors import InputError
from enface.core.files import PathLike
from enface.core.storage import load_arrays, save_arrays
from enface.face.geometry.framing import FACE_HEIGHT_MM
from enface.hallucination.gallery.heads import (
    GRID_LINES,
    HISTOGRAM_BINS,
    SIDE_MM,
    THUMBNAIL_PIXELS,
    Head,
)

FORMAT_VERSION = 1
# A small part of the raw size, with an error far below that of any restoration.
_JPEG = (
    *(cv2.IMWRITE_JPEG_QUALITY, 96),
    *(cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444),
)
_DECODINGS = (
    cv2.IMREAD_COLOR,
    cv2.IMREAD_REDUCED_COLOR_2,
    cv2.IMREAD_REDUCED_COLOR_4,
    cv2.IMREAD_REDUCED_COLOR_8,
)
_HEAD_ARRAYS = {
    "vertices": ("f", (GRID_LINES, GRID_LINES, 3)),
    "thumbnails": ("u", (THUMBNAIL_PIXELS, THUMBNAIL_PIXELS)),
    "histograms": ("f", (HISTOGRAM_BINS,)),
    "texture_sides": ("i", ()),
}


@dataclass(frozen=True, eq=False, repr=False)
class Gallery:
    """Photos of known people. Make one with `build_gallery`, or read one with `Gallery.load`.

    Attributes
    ----------
    photos, people : tuple of str
        Each photo's path inside the gallery's folder, and whose it is.
    skipped : dict
        Why each other file was left out. It is not saved.
    """

    photos: tuple[str, ...]
    people: tuple[str, ...]
    arrays: dict[str, NDArray[Any]]
    textures: tuple[Image, ...] = ()
    skipped: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of_crops(cls, photos: Sequence[str], people: Sequence[str], crops: Image) -> Self:
        """A gallery of (n, height, width, channels) crops, used as they are."""
        return cls(tuple(photos), tuple(people), {"crops": crops})

    @property
    def is_aligned(self) -> bool:
        """Whether it holds ready crops, and no meshes."""
        return "crops" in self.arrays

    def __len__(self) -> int:
        return len(self.photos)

    def __repr__(self) -> str:
        kind = "aligned crops" if self.is_aligned else "photos"
        return f"<Gallery of {len(self)} {kind} of {len(set(self.people))} people>"

    def select(self, chosen: Sequence[int] | Ints) -> Self:
        """A gallery of the photos whose indices are `chosen`."""
        return replace(
            self,
            photos=tuple(self.photos[k] for k in chosen),
            people=tuple(self.people[k] for k in chosen),
            arrays={name: array[np.asarray(chosen)] for name, array in self.arrays.items()},
            textures=tuple(self.textures[k] for k in chosen) if self.textures else (),
        )

    def joined(self, other: "Gallery") -> "Gallery":
        """A gallery with the photos of `other` after this one's."""
        arrays = {
            name: np.concatenate([own, other.arrays[name]]) for name, own in self.arrays.items()
        }
        return Gallery(
            self.photos + other.photos,
            self.people + other.people,
            arrays,
            self.textures + other.textures,
        )

    @property
    def face_heights(self) -> Floats:
        """The height of the face in each stored photo, in pixels."""
        return self.arrays["texture_sides"] * (FACE_HEIGHT_MM / SIDE_MM)

    def texture(self, photo: int, *, least_side: float) -> Image:
        """One head's texture in RGB, halved as often as leaves it `least_side` pixels."""
        halvings = np.log2(max(self.arrays["texture_sides"][photo] / least_side, 1))
        decoded = cv2.imdecode(self.textures[photo], _DECODINGS[min(int(halvings), 3)])
        if decoded is None or decoded.shape[0] != decoded.shape[1]:
            raise InputError(f"the gallery is damaged: {self.photos[photo]} cannot be read from it")
        return np.asarray(cv2.cvtColor(decoded, cv2.COLOR_BGR2RGB))

    def save(self, path: PathLike) -> None:
        """Write the gallery as an .npz file."""
        arrays = {"photos": np.array(self.photos), "people": np.array(self.people), **self.arrays}
        if self.textures:
            arrays["textures"] = np.concatenate(self.textures)
            arrays["texture_ends"] = np.cumsum([len(texture) for texture in self.textures])
        save_arrays(path, arrays, kind="gallery", version=FORMAT_VERSION)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a file that `enface gallery` or `save` wrote."""
        stored = load_arrays(
            path, kind="gallery", version=FORMAT_VERSION, required=["photos", "people"]
        )
        if not _is_sound(stored):
            raise InputError(f"{path}: this gallery is damaged: its arrays do not fit together")
        photos, people = tuple(stored["photos"].tolist()), tuple(stored["people"].tolist())
        if "crops" in stored:
            return cls.of_crops(photos, people, stored["crops"])
        textures = tuple(np.split(stored["textures"], stored["texture_ends"][:-1]))
        return cls(photos, people, {name: stored[name] for name in _HEAD_ARRAYS}, textures)


def pack_head(head: Head) -> tuple[dict[str, NDArray[Any]], Image]:
    """A head's rows of a gallery's arrays, and its texture as JPEG bytes."""
    rows: dict[str, NDArray[Any]] = {
        "vertices": head.vertices.astype(np.float16),
        "thumbnails": head.thumbnail,
        "histograms": head.histogram.astype(np.float32),
        "texture_sides": np.array(len(head.texture), np.int32),
    }
    return rows, cv2.imencode(".jpg", head.texture[..., ::-1], _JPEG)[1].ravel()


def _is_sound(stored: dict[str, NDArray[Any]]) -> bool:
    def has(name: str, kinds: str, shape: tuple[int, ...]) -> bool:
        array = stored.get(name)
        if array is None or array.dtype.kind not in kinds or array.shape != shape or not array.size:
            return False
        return array.dtype == np.uint8 if kinds == "u" else kinds != "f" or np.isfinite(array).all()

    count = stored["photos"].size
    if not (has("photos", "U", (count,)) and has("people", "U", (count,))):
        return False
    if "crops" in stored:
        size = stored["crops"].shape[1:3]
        return len(size) == 2 and any(has("crops", "u", (count, *size, n)) for n in (1, 3))
    return (
        all(has(name, kind, (count, *shape)) for name, (kind, shape) in _HEAD_ARRAYS.items())
        and has("texture_ends", "i", (count,))
        and has("textures", "u", (int(stored["texture_ends"][-1]),))
        and bool(np.all(np.diff(stored["texture_ends"], prepend=0) > 0))
    )
