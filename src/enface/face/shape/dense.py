"""Reading other people's dense face models: ICT-FaceKit, and Basel-style MATLAB or HDF5 files."""

from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np
from scipy.io import loadmat
from scipy.io.matlab import MatReadError

from enface.core.arrays import Floats, Ints
from enface.core.errors import InputError, SetupError
from enface.core.files import PathLike, existing_file
from enface.core.storage import read_npz

# These models have y up and z out of the face.
_TO_HEAD_AXES = np.array([1, -1, -1], np.float32)
_ICT_MILLIMETRES = 10
_ICT_FACE_VERTICES = 9409
# ICT's expression weights run from 0 to 1, and have no statistics.
_ICT_EXPRESSION_SPREAD = 0.3


@dataclass(frozen=True)
class DenseModel:
    """A linear model in the head's axes, with modes scaled to one standard deviation.

    ICT's unit is the millimetre; Basel files keep their own.
    `landmarks` names the vertex of each of the 468 mesh points, if the source gives them.
    """

    mean: Floats
    identity: Floats
    expression: Floats
    triangles: Ints
    landmarks: Ints | None = None


def read_dense(path: PathLike) -> DenseModel:
    """Read ICT-FaceKit's `FaceXModel` folder or .npz file, or a Basel .mat or .h5 file."""
    path = Path(path)
    reader = _ict_folder if path.is_dir() else _READERS.get(existing_file(path).suffix.lower())
    if reader is None:
        raise InputError(f"{path}: expected ICT-FaceKit's folder, or an .npz, .mat or .h5 file")
    try:
        model = reader(path)
        if not 0 <= model.triangles.min() <= model.triangles.max() < len(model.mean):
            raise ValueError("its triangles name vertices that it lacks")
    except KeyError as error:
        raise InputError(f"{path}: is not a dense face model: it lacks {error.args[0]}") from error
    except (ValueError, IndexError, OSError, MatReadError, NotImplementedError) as error:
        raise InputError(f"{path}: cannot be read as a dense face model: {error}") from error
    return model


def _ict_npz(path: Path) -> DenseModel:
    arrays = read_npz(path, expected="a dense face model")
    parts = (arrays[name] for name in ("mean", "identity", "expression", "triangles"))
    return replace(_ict(*parts), landmarks=arrays.get("mp468"))


def _ict_folder(folder: Path) -> DenseModel:
    if (folder / "FaceXModel").is_dir():
        folder /= "FaceXModel"
    neutral = existing_file(folder / "generic_neutral_mesh.obj")
    mean = _obj_vertices(neutral)
    identity: list[Floats] = []
    expression: list[Floats] = []
    for path in sorted(set(folder.glob("*.obj")) - {neutral}):
        modes = identity if path.name.startswith("identity") else expression
        modes.append(_obj_vertices(path) - mean)
    if not identity or not expression:
        raise ValueError(
            "it needs identity000.obj and so on, and expression shapes, beside the mean"
        )
    polygons = [
        [int(corner.split("/")[0]) - 1 for corner in line.split()[1:]]
        for line in neutral.read_text().splitlines()
        if line.startswith("f ")
    ]
    fans = np.array([(p[0], *p[k : k + 2]) for p in polygons for k in range(1, len(p) - 1)])
    return _ict(mean, np.array(identity), np.array(expression), fans[fans.max(axis=1) < len(mean)])


def _obj_vertices(path: Path) -> Floats:
    with path.open() as lines:
        vertices = (line for line in lines if line.startswith("v "))
        return np.loadtxt(islice(vertices, _ICT_FACE_VERTICES), np.float32, usecols=(1, 2, 3))


def _ict(mean: Floats, identity: Floats, expression: Floats, triangles: Ints) -> DenseModel:
    unit = _ICT_MILLIMETRES * _TO_HEAD_AXES
    return DenseModel(
        mean * unit, identity * unit, expression * unit * _ICT_EXPRESSION_SPREAD, triangles
    )


def _basel_mat(path: Path) -> DenseModel:
    """The 2009 model with FaceWarehouse's expressions, as face3d or Deep3DFace packs it."""
    arrays = loadmat(path, simplify_cells=True)
    arrays = arrays.get("model", arrays)
    if "idBase" in arrays:
        mean, identity, expression = arrays["meanshape"], arrays["idBase"], arrays["exBase"]
    else:
        mean = arrays["shapeMU"] + arrays.get("expMU", 0)
        identity, expression = (
            arrays[f"{part}PC"] * arrays[f"{part}EV"] for part in ("shape", "exp")
        )
    return _basel(mean, identity, expression, arrays["tl" if "tl" in arrays else "tri"] - 1)


def _basel_h5(path: Path) -> DenseModel:
    """The 2017 and 2019 models, in Statismo's layout."""
    try:
        import h5py
    except ImportError as error:
        raise SetupError(f"{path}: reading it needs h5py: pip install h5py") from error
    with h5py.File(path) as file:
        parts = file["shape/model"], file["expression/model"]
        identity, expression = (
            part["pcaBasis"][:] * np.sqrt(part["pcaVariance"][:]) for part in parts
        )
        mean = parts[0]["mean"][:] + parts[1]["mean"][:]
        return _basel(mean, identity, expression, file["shape/representer/cells"][:])


def _basel(mean: Floats, identity: Floats, expression: Floats, triangles: Ints) -> DenseModel:
    """Basel files keep x, y and z of each vertex together, and a mode in each column."""
    vertices = mean.reshape(-1, 3).astype(np.float32) * _TO_HEAD_AXES
    identity, expression = (
        modes.T.reshape(modes.shape[1], *vertices.shape).astype(np.float32) * _TO_HEAD_AXES
        for modes in (identity, expression)
    )
    triangles = triangles.T if len(triangles) == 3 else triangles
    return DenseModel(vertices, identity, expression, triangles.astype(np.int32))


_READERS = {".npz": _ict_npz, ".mat": _basel_mat, ".h5": _basel_h5}
