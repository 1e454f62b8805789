"""Recognising what an earlier run of `frontalize` wrote, by each file's name and content."""

import re
import zipfile
from pathlib import Path

import numpy as np
import PIL.Image

from enface.core.errors import InputError
from enface.datasets.outputs import CROP_HEADER, OPENFACE_HEADER, OUTPUTS, SIGNATURE, file_names
from enface.face.render.views import VIEWS
from enface.face.tracking.tracks import POSE_HEADER
from enface.media.container import open_input, picture_stream

RESULT_NAMES = {
    name for photo in (False, True) for name in file_names(OUTPUTS, photo=photo).values()
}
_HEADERS = {"pose.csv": POSE_HEADER, "openface.csv": OPENFACE_HEADER, "crop.csv": CROP_HEADER}


def earlier_results(folder: Path) -> list[Path]:
    """The results in a folder, and in its `face-N` folders."""
    people = (p for p in folder.glob("face-*") if re.fullmatch(r"face-\d+", p.name))
    folders = [folder, *(p for p in people if not p.is_symlink())]
    return sorted(path for f in folders for name in RESULT_NAMES if is_result(path := f / name))


def is_result(path: Path) -> bool:
    """Whether `frontalize` wrote this file. A user's own file of the same name is no result."""
    if path.name not in RESULT_NAMES:
        return False
    try:
        if path.name in _HEADERS:
            with path.open(encoding="ascii") as table:
                return table.readline(1000).strip() == _HEADERS[path.name]
        if path.suffix == ".npz":
            with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
                return str(arrays["format"]) == "enface track"
        signature, size = _picture_facts(path)
    except (OSError, ValueError, KeyError, EOFError, InputError, zipfile.BadZipFile):
        return False
    if signature == SIGNATURE:
        return True
    # Release 0.1 signed nothing. Its views are known by their size, and the tables beside them.
    is_view_sized = path.stem in VIEWS and size == (VIEWS[path.stem].size,) * 2
    return is_view_sized and any(is_result(path.with_name(n)) for n in ("pose.csv", "track.npz"))


def _picture_facts(path: Path) -> tuple[object, tuple[int, int] | None]:
    if path.suffix == ".png":
        with PIL.Image.open(path) as picture:
            return picture.info.get("Software"), picture.size
    with open_input(path) as container:
        stream = picture_stream(container)
        return container.metadata.get("comment"), (stream.width, stream.height) if stream else None
