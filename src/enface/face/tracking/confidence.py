"""How far a frame's view can be trusted, from 0 to 1."""

import numpy as np

from enface.core.arrays import Floats, ramp
from enface.face.landmarks import indices
from enface.face.landmarks.rules import COVERS
from enface.face.shape.model import EYE_DISTANCE_MM
from enface.face.shape.pose_state import PoseState

# Each pair is where trust is gone and where it is whole.
_TURN_DEGREES = (60.0, 40.0)
_EYE_DISTANCE_PIXELS = (8.0, 28.0)
_MISFIT_MM = (4.5, 2.5)
_PRESENCE = (0.5, 0.95)
_CONTRAST_LEVELS = (0.0, 6.0)


def confidence(
    poses: PoseState,
    points: Floats,
    misfit: Floats,
    presence: Floats,
    contrast: Floats,
    cover: Floats,
    frame_shape: tuple[int, ...],
) -> Floats:
    """For t poses and their (t, 468, 3) image landmarks.

    It falls when the face is turned far, too small or too dark to show lips, unlike any face that
    the model knows, hardly a face to the network, or has its mouth covered or outside the picture.
    """
    lips = points[:, indices.OUTER_LIPS, :2]
    in_picture = ((lips >= 0) & (lips <= np.array(frame_shape[1::-1]) - 1)).all(axis=2).mean(axis=1)
    return (
        ramp(poses.turn_degrees, *_TURN_DEGREES)
        * ramp(poses.scale * EYE_DISTANCE_MM, *_EYE_DISTANCE_PIXELS)
        * ramp(misfit, *_MISFIT_MM)
        * ramp(presence, *_PRESENCE)
        * ramp(contrast, *_CONTRAST_LEVELS)
        * ramp(cover, *COVERS.doubted_log_odds)
        * in_picture**2
    )
