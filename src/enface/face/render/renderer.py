"""One person's views, a frame at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from enface.core.arrays import Floats, Image, Picture
from enface.face.geometry.rigid import fit_affine_2d, fit_similarity_2d
from enface.face.landmarks.indices import CROP_POINTS, OUTLINE
from enface.face.render.donors import Donor
from enface.face.render.eyes import with_one_gaze
from enface.face.render.settings import ViewSettings
from enface.face.render.surface import Surface
from enface.face.render.views import VIEWS, View
from enface.face.render.warp import blank_surroundings, warp_2d, warp_3d
from enface.face.shape.model import FaceModel
from enface.face.tracking.motion import FaceState

_FLAT_FITS = {"similarity": fit_similarity_2d, "affine": fit_affine_2d}


@dataclass(frozen=True, repr=False, eq=False)
class Views:
    """One frame's views by name, as uint8 RGB. They are black where no face was found.

    `filled` has the share of each pixel, 0 to 1, that the camera did not see in this frame.
    """

    pixels: dict[str, Image]
    filled: dict[str, Floats] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"Views({', '.join(f'{name}={view.shape}' for name, view in self.pixels.items())})"

    @classmethod
    def blank(cls, names: Sequence[str]) -> "Views":
        return cls({name: np.zeros((VIEWS[name].size,) * 2 + (3,), np.uint8) for name in names})

    def filled_share(self, name: str) -> Floats:
        """`filled[name]`, or zeros if nothing was filled."""
        return self.filled.get(name, np.zeros(self.pixels[name].shape[:2], np.float32))


class Renderer:
    """Renders the named views. They are fixed on `usual_shape`, the person's mean landmarks."""

    def __init__(
        self,
        model: FaceModel,
        identity: Floats,
        usual_shape: Floats,
        settings: ViewSettings,
        names: Sequence[str],
    ) -> None:
        self.surface = Surface(model, identity)
        self._flat_fit = _FLAT_FITS.get(settings.warp)
        self._reference = usual_shape[CROP_POINTS]
        self._views = {name: View.on(usual_shape, name) for name in names}
        if mouth := self._views.get("mouth"):
            self._views["mouth"] = replace(mouth, zoom=mouth.zoom * settings.zoom)

    def __call__(
        self,
        picture: Picture,
        face: FaceState | None,
        mouth_centre: Floats | None = None,
        donor: Donor | None = None,
    ) -> Views:
        """Render one frame. `mouth_centre`, in the head's millimetres, moves the mouth view.

        `donor` is another frame, which saw the side that is turned away in this one. Only the
        face view uses it: around the mouth, the mirror is nearer to the truth.
        """
        if face is None:
            return Views.blank(list(self._views))
        views, result = dict(self._views), Views({})
        if mouth_centre is not None:
            views["mouth"] = replace(views["mouth"], centre=mouth_centre)
        if self._flat_fit is not None:
            to_picture = self._flat_fit(self._reference, face.image_landmarks[CROP_POINTS])
            return Views({name: warp_2d(picture, view, to_picture) for name, view in views.items()})
        vertices = self.surface.vertices(face.landmarks, face.expression)
        for name, view in views.items():
            lender = donor if name == "face" else None
            result.pixels[name], filled = warp_3d(
                picture, view, self.surface, vertices, face.pose, face.to_picture, lender
            )
            if name == "face":
                pixels, landmarks = result.pixels[name], view.project(face.landmarks)
                if filled is not None:
                    pixels = with_one_gaze(pixels, filled, landmarks, view.zoom)
                result.pixels[name] = blank_surroundings(pixels, landmarks[OUTLINE, :2])
            if filled is not None:
                result.filled[name] = filled
        return result
