"""Mouth views as the speech models take them: grey, 96x96, at 25 frames a second."""

import zipfile
import zlib
from pathlib import Path

import numpy as np

from enface.core.arrays import Image
from enface.core.errors import InputError
from enface.core.files import existing_file
from enface.face.geometry.sampling import grey
from enface.face.render.views import FPS, VIEW_SIZE
from enface.media.video import Video


def read_mouths(path: Path) -> Image:
    """The (t, 96, 96) views in a video, or in an .npz file of the LRW recipe."""
    if path.suffix == ".npz":
        views = _read_array(path)
    else:
        views = np.array([grey(frame.pixels) for frame in Video(path, fps=FPS)])
    check_views(views, name=str(path))
    return views


def check_views(views: Image, *, name: str) -> None:
    """Refuse anything but one or more grey mouth views."""
    if views.dtype != np.uint8 or views.shape[1:] != (VIEW_SIZE, VIEW_SIZE) or not len(views):
        raise InputError(
            f"{name}: expected grey uint8 mouth views of shape (t, {VIEW_SIZE}, {VIEW_SIZE}), "
            f"not {views.dtype} {views.shape}"
        )


def _read_array(path: Path) -> Image:
    try:
        with np.load(existing_file(path), allow_pickle=False) as file:
            return file["data"]
    except (KeyError, ValueError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path}: is damaged, or has no array named data") from error
