"""The deformable face model, and its file."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from enface.core.arrays import Floats, Ints
from enface.core.errors import InputError
from enface.core.files import PathLike
from enface.core.storage import load_arrays, save_arrays
from enface.face.landmarks.appearance import TEXTURE_PIXELS, FaceDescriber, FaceTexture
from enface.face.landmarks.indices import MESH_POINTS
from enface.face.shape.surface import subdivide

FORMAT_VERSION = 1
EYE_DISTANCE_MM = 63.0
"""A picture does not tell a face's size, so every face counts as one of average size."""

_SHIPPED = Path(__file__).parents[2] / "weights" / "face-model.npz"


@dataclass(frozen=True, eq=False)
class FaceModel:
    """A linear model of the 468 landmarks, in millimetres in the head's frame.

    The origin is the centre of the mean face's steady points. Modes are scaled to one standard
    deviation, so their coefficients are standard normal.

    Attributes
    ----------
    mean : ndarray, shape (468, 3)
    identity, expression : ndarray, shape (n_modes, 468, 3)
    triangles : ndarray, shape (n_triangles, 3)
        They cover the eyes and the mouth too.
    steadiness : ndarray, shape (468,)
        How well each point tells the pose: high on the nose's bridge, low on the jaw.
    gamma_s : ndarray, shape (n_expression, n_expression)
        Γ_S: the covariance of the expression's change in 40 ms.
    gamma_v : ndarray, shape (468, 3, 3)
        Γ_V: the covariance of each vertex about where the model puts it.
    look_mean, look_nuisance : ndarray, shapes (n_pixels,) and (n_modes, n_pixels)
        What `FaceDescriber` needs to tell people apart.
    relief : ndarray, shape (1 + n_identity + n_expression, n_fine_vertices)
        Dense models only: the depth of the true surface behind the twice subdivided mesh, for the
        mean and then for each mode. Empty otherwise.
    """

    mean: Floats
    identity: Floats
    expression: Floats
    triangles: Ints
    steadiness: Floats
    gamma_s: Floats
    gamma_v: Floats
    look_mean: Floats
    look_nuisance: Floats
    relief: Floats = field(default_factory=lambda: np.empty((0, 0)))

    @cached_property
    def appearance(self) -> FaceDescriber:
        """Tells people apart."""
        return FaceDescriber(
            FaceTexture(self.mean, self.triangles), self.look_mean, self.look_nuisance
        )

    @property
    def centre(self) -> Floats:
        """The middle of the mean face, which a pose table's x and y follow."""
        return self.mean.mean(axis=0)

    def steady_centre(self, points: Floats) -> Floats:
        """The mean of (468, 3) points by their steadiness. A camera's distance is to that."""
        return self._steady_shares @ points

    def locate(self, points: Floats) -> tuple[Floats, float]:
        """The `steady_centre` of (468, 3) landmarks, and roughly their pixels a millimetre."""
        centre = self.steady_centre(points)
        spread = self.steady_centre(np.square(points - centre)).sum()
        return centre, math.sqrt(spread / self._spread)

    @cached_property
    def counterparts(self) -> Ints:
        """For each point of the mesh, that on the other side of the face."""
        products = (self.mean * [-1, 1, 1]) @ self.mean.T
        return (np.square(self.mean).sum(axis=1) - 2 * products).argmin(axis=1)

    @cached_property
    def _steady_shares(self) -> Floats:
        return self.steadiness / self.steadiness.sum()

    @cached_property
    def _spread(self) -> float:
        offsets = self.mean - self.steady_centre(self.mean)
        return float(self.steady_centre(np.square(offsets)).sum())

    @property
    def opening_direction(self) -> Floats:
        """The likeliest expression that moves the lips 1 mm further apart."""
        return likeliest_opening(self.expression)

    def shape(self, identity: Floats, expression: Floats | None = None) -> Floats:
        """The (468, 3) vertices for some coefficients; without `expression`, the person's mean."""
        vertices = self.mean + np.tensordot(identity, self.identity, 1)
        if expression is not None:
            vertices += np.tensordot(expression, self.expression, 1)
        return vertices

    def arrays(self) -> dict[str, NDArray[Any]]:
        """The attributes by name, as they are stored."""
        return {
            f.name: getattr(self, f.name).astype(np.int32 if f.name == "triangles" else np.float32)
            for f in fields(self)
        }

    def save(self, path: PathLike) -> None:
        """Write the model as an .npz file."""
        save_arrays(path, self.arrays(), kind="face model", version=FORMAT_VERSION, compress=True)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a file that `save` wrote."""
        names = [f.name for f in fields(cls)]
        arrays = load_arrays(path, kind="face model", version=FORMAT_VERSION, required=names)
        return cls.from_arrays(arrays, name=str(path))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]], *, name: str) -> Self:
        """The inverse of `arrays`. `name` is that of their file, for messages."""
        keys = [f.name for f in fields(cls)]
        if all(k in arrays and arrays[k].dtype.kind in "fi" and arrays[k].ndim for k in keys):
            floats = {key: arrays[key].astype(float) for key in keys if key != "triangles"}
            model = cls(triangles=arrays["triangles"].astype(np.int32), **floats)
            if model._is_sound():
                return model
        raise InputError(f"{name}: this face model is damaged: its arrays do not fit together")

    def _is_sound(self) -> bool:
        points, modes = (MESH_POINTS, 3), len(self.expression)
        return bool(
            self.mean.shape == self.identity.shape[1:] == self.expression.shape[1:] == points
            and self.steadiness.shape == points[:1]
            and self.gamma_s.shape == (modes, modes)
            and self.gamma_v.shape == (*points, 3)
            and self.look_mean.shape == self.look_nuisance.shape[1:] == (TEXTURE_PIXELS,)
            and self.triangles.shape[1:] == (3,)
            and set(self.triangles.flat) == set(range(MESH_POINTS))
            and all(np.isfinite(getattr(self, f.name)).all() for f in fields(self))
            and (
                not self.relief.size
                or self.relief.shape
                == (1 + len(self.identity) + modes, len(subdivide(self.triangles).parents))
            )
        )


def likeliest_opening(expression: Floats) -> Floats:
    """The smallest coefficients of an expression basis that move the lips 1 mm further apart."""
    opens = expression[:, 14, 1] - expression[:, 13, 1]
    return opens / (opens @ opens)


@cache
def shipped_model() -> FaceModel:
    """The model that enface ships."""
    return FaceModel.load(_SHIPPED)


def as_model(model: FaceModel | PathLike | None) -> FaceModel:
    """A model, the path of one, or None for the one that ships."""
    if model is None:
        return shipped_model()
    return model if isinstance(model, FaceModel) else FaceModel.load(model)
