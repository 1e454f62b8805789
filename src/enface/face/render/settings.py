"""The record of how views are made. Corpora and models store it, and inference obeys it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, Self, get_args

from enface.core.choices import parse_name
from enface.core.files import PathLike
from enface.face.shape.model import FaceModel, as_model
from enface.face.tracking.settings import FitSettings, Projection

Method = Literal["dynamic", "robust", "similarity", "affine"]
Warp = Literal["3d", "similarity", "affine"]
METHODS: tuple[Method, ...] = get_args(Method)
_SMOOTHING_AND_WARP: dict[Method, tuple[bool, Warp]] = {
    "dynamic": (True, "3d"),
    "robust": (False, "3d"),
    "similarity": (False, "similarity"),
    "affine": (False, "affine"),
}
RECIPE_CENTRING = 13
"""The frames over which auto_avsr and the LRW models average the lips' position."""
AUTO_AVSR_ZOOM = 1.025
AV_HUBERT_ZOOM = 1.05
"""What makes a mouth view as large as each recipe's own crop, over 12 speakers."""
_LONGEST_CENTRING = 10_000


@dataclass(frozen=True)
class ViewSettings:
    """How views are made from a video.

    Attributes
    ----------
    smoothing : bool
        Whether pose and shape are steadied over time, or each frame stands alone.
    warp : {"3d", "similarity", "affine"}
    centring : int
        The mouth view follows the lips' mean position over this many frames. With 0 it is fixed
        to the head.
    face_model : FaceModel, optional
        By default, the one that ships.
    zoom : float
        How much larger the mouth view shows the face than it does by default.
    projection : {"pinhole", "orthographic"}
        Whether the head is fitted through a camera at a finite distance, or at an infinite one.
        Models and corpora whose record names no projection were made with the second.
    """

    smoothing: bool = True
    warp: Warp = "3d"
    centring: int = 0
    face_model: FaceModel | None = None
    zoom: float = 1.0
    projection: Projection = "pinhole"

    @classmethod
    def of(cls, method: Method, face_model: FaceModel | PathLike | None = None) -> Self:
        """The settings that the options `method` and `face_model` stand for."""
        model = None if face_model is None else as_model(face_model)
        return cls(face_model=model).with_method(method)

    def with_method(self, method: Method | None) -> Self:
        """With the smoothing and the warp that a method's name stands for, if one is given."""
        if method is None:
            return self
        smoothing, warp = _SMOOTHING_AND_WARP[parse_method(method)]
        return replace(self, smoothing=smoothing, warp=warp)

    @property
    def method(self) -> Method:
        """The name of the method that is nearest to these settings."""
        if self.warp == "3d":
            return "dynamic" if self.smoothing else "robust"
        return self.warp

    def for_fit(self, fov: float | None = None) -> FitSettings:
        """What a fit depends on, given the lens's field of view. Equal results share one fit."""
        fov = fov if self.projection == "pinhole" else None
        return FitSettings(self.face_model, self.smoothing, self.projection, fov)

    def to_json(self) -> dict[str, Any]:
        """All but the face model's arrays, which are stored beside this."""
        return {
            "smoothing": self.smoothing,
            "warp": self.warp,
            "centring": self.centring,
            "face_model": "shipped" if self.face_model is None else "own",
            **({} if self.zoom == 1 else {"zoom": self.zoom}),
            **({} if self.projection == "orthographic" else {"projection": self.projection}),
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any], face_model: FaceModel | None) -> Self:
        """The inverse of `to_json`. A damaged record raises KeyError, TypeError or ValueError."""
        views = cls(bool(stored["smoothing"]), stored["warp"], int(stored["centring"]), face_model)
        views = replace(
            views,
            zoom=float(stored.get("zoom", 1)),
            projection=stored.get("projection", "orthographic"),
        )
        is_named = views.warp in get_args(Warp) and views.projection in get_args(Projection)
        is_in_range = 0 <= views.centring <= _LONGEST_CENTRING and 0.5 < views.zoom < 2
        if not (is_named and is_in_range) or views.to_json() != stored:
            raise ValueError("the record of how views were made is damaged")
        return views


def parse_method(method: str) -> Method:
    """Check a method's name, and give it in lower case."""
    return parse_name(method, METHODS, parameter="method")
