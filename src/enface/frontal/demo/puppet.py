"""A portrait whose head can be turned and whose jaw can be moved, for the demo."""

import numpy as np

from enface.core.arrays import Floats, Image
from enface.core.errors import NoFaceError
from enface.face.geometry.raster import rasterize
from enface.face.geometry.rigid import Pose
from enface.face.geometry.sampling import sample_map
from enface.face.landmarks.finder import find_faces
from enface.face.landmarks.indices import OUTLINE
from enface.face.render.surface import Surface
from enface.face.shape.head import fit_face
from enface.face.shape.model import shipped_model

_NECK = np.array([0.0, 40.0, 70.0])  # what the head turns about, in its own millimetres


class Puppet:
    """The largest face in an RGB photo, on its own fitted mesh."""

    def __init__(self, photo: Image) -> None:
        faces = find_faces(photo)
        if not faces:
            raise NoFaceError("photo: no face found")
        model = shipped_model()
        self._photo, self._face = photo, fit_face(model, faces[0].points)
        self._surface = Surface(model, self._face.identity)
        vertices = self._surface.vertices(self._face.vertices, self._face.expression)
        self._at_rest = self._face.pose.apply(vertices)
        self._one_millimetre = np.tensordot(model.opening_direction, model.expression, 1)

    def render(self, angles: Floats, *, opening: float = 0.0, shift: Floats | None = None) -> Image:
        """The photo with the head at yaw, pitch and roll `angles`, moved by `shift` pixels.

        The lips are `opening` millimetres further apart than in the photo.
        """
        face = self._face
        turned = Pose.from_angles(angles, scale=face.pose.scale)
        place = face.pose.apply(_NECK) - turned.apply(_NECK)
        place[:2] += 0 if shift is None else shift
        landmarks = face.vertices + opening * self._one_millimetre
        vertices = turned.apply(self._surface.vertices(landmarks, face.expression)) + place
        # The outermost ring stays where it was, so that the background barely moves.
        vertices[-len(OUTLINE) :] = self._at_rest[-len(OUTLINE) :]
        height, width = self._photo.shape[:2]
        depth, positions = rasterize(
            vertices, self._surface.triangles, (height, width), self._at_rest[:, :2]
        )
        beyond = np.isinf(depth)
        positions[beyond] = np.argwhere(beyond)[:, ::-1]
        return sample_map(self._photo, positions, step=1, cubic=True)
