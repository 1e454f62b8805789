"""How far a frame's view can be trusted, from 0 to 1."""

import numpy as np

from enface.arrays import Floats
from enface.frontal.visibility import ramp
from enface.landmarks import indices
from enface.shape.model import EYE_DISTANCE_MM

# Each pair is where trust is gone and where it is whole.
_TURN_DEGREES = (60.0, 40.0)
_EYE_DISTANCE_PIXELS = (8.0, 28.0)
_MISFIT_MM = (4.5, 2.5)
_PRESENCE = (0.5, 0.95)
_MOUTH_LIKENESS = (0.45, 0.65)


def confidence(
    poses: Floats,
    points: Floats,
    misfit: Floats,
    presence: Floats,
    mouth_likeness: Floats,
    frame_shape: tuple[int, ...],
) -> Floats:
    """For (t, 6) poses and (t, 468, 3) image landmarks.

    It falls when the face is turned far, too small to show lips, unlike any face that the model
    knows, doubted by the network, or has its mouth covered or outside the picture.
    """
    turn = np.degrees(np.arccos(np.cos(poses[:, 0]) * np.cos(poses[:, 1])))
    lips = points[:, indices.OUTER_LIPS, :2]
    in_picture = ((lips >= 0) & (lips <= np.array(frame_shape[1::-1]) - 1)).all(axis=2).mean(axis=1)
    return (
        ramp(turn, *_TURN_DEGREES)
        * ramp(np.exp(poses[:, 3]) * EYE_DISTANCE_MM, *_EYE_DISTANCE_PIXELS)
        * ramp(misfit, *_MISFIT_MM)
        * ramp(presence, *_PRESENCE)
        * ramp(mouth_likeness, *_MOUTH_LIKENESS)
        * in_picture**2
    )
