"""What decides a person's fit, once their landmarks are known."""

from dataclasses import dataclass
from typing import Literal

from enface.face.shape.model import FaceModel

Projection = Literal["pinhole", "orthographic"]


@dataclass(frozen=True)
class FitSettings:
    """The part of `ViewSettings` that a fit depends on, and the lens's `fov` if it is known."""

    face_model: FaceModel | None
    smoothing: bool
    projection: Projection
    fov: float | None
