"""Reading other people's dense face models: ICT-FaceKit, and Basel-style MATLAB or HDF5 files."""

from dataclasses import dataclass

import numpy as np

from enface.arrays import Floats, Ints
from enface.errors import InputError
from enface.files import PathLike
from enface.storage import read_npz

# These models have y up and z out of the face.
_TO_HEAD_AXES = np.array([1, -1, -1], np.float32)
_ICT_MILLIMETRES = 10
_ICT_FACE_VERTICES = 9409
# ICT's expression weights run from 0 to 1, and have no statistics.
_ICT_EXPRESSION_SPREAD = 0.3


@dataclass(frozen=True)
class DenseModel:
    """A linear model in the head's axes, with modes scaled to one standard deviation.

    `landmarks` names the vertex of each of the 468 mesh points, if the source gives them.
    """

    mean: Floats
    identity: Floats
    expression: Floats
    triangles: Ints
    landmarks: Ints | None = None


def read_ict(path: PathLike) -> DenseModel:
    """Read `ict_face.npz`, in millimetres."""
    arrays = read_npz(path, expected="an ICT face model")
    if missing := {"mean", "identity", "expression", "triangles"} - set(arrays):
        raise InputError(f"{path}: is not an ICT face model: it lacks {', '.join(sorted(missing))}")
    unit = _ICT_MILLIMETRES * _TO_HEAD_AXES
    return DenseModel(
        arrays["mean"] * unit,
        arrays["identity"] * unit,
        arrays["expression"] * unit * _ICT_EXPRESSION_SPREAD,
        arrays["triangles"],
        arrays.get("mp468"),
    )
