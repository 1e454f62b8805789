"""Head poses in the columns of OpenFace 2."""

from pathlib import Path

import numpy as np

from enface.datasets.outputs import OPENFACE_HEADER
from enface.face.geometry.rigid import rotation_from_angles
from enface.face.tracking.tracks import Poses

_FORMATS = "%d,%d,%.3f,%.2f,%d,%.1f,%.1f,%.1f,%.3f,%.3f,%.3f"


def write_openface(poses: Poses, frame_shape: tuple[int, ...], path: Path) -> None:
    """Write millimetres and radians under OpenFace's default camera; zeros where no face is."""
    from scipy.spatial.transform import Rotation

    height, width = frame_shape[:2]
    focal, found = (500 * width / 640 + 500 * height / 480) / 2, poses.found
    rays = np.column_stack(
        [poses.position[found] - (width / 2, height / 2), np.full(found.sum(), focal)]
    )
    # Our angles are relative to the line of sight, and OpenFace's to the camera's axis.
    axes = np.cross([0, 0, 1], rays)
    sideways = np.linalg.norm(axes, axis=1, keepdims=True)
    to_ray = Rotation.from_rotvec(axes * np.arctan2(sideways, focal) / np.maximum(sideways, 1e-9))
    rotations = to_ray * Rotation.from_matrix(rotation_from_angles(poses.angles[found]))
    pose = np.zeros((len(poses), 6))
    pose[found] = np.hstack([rays / poses.scale[found, None], rotations.as_euler("XYZ")])
    numbers = np.arange(1, len(poses) + 1)
    table = np.column_stack([numbers, 0 * numbers, poses.time, poses.confidence, found, pose])
    np.savetxt(path, table, _FORMATS, header=OPENFACE_HEADER, comments="")
