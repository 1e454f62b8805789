import sys

import cv2
import numpy as np
import pytest
import scenes
import skimage.data

from enface.face.landmarks.crop import Crop
from enface.face.landmarks.finder import TooManyFacesError, find_faces, networks


def test_points_agree_with_mediapipe():
    """Its FaceMesh gave these points. It counts from a pixel's corner, and we from its centre."""
    expected = {
        4: (223.64, 125.77, -24.59),
        13: (223.48, 143.24, -5.73),
        33: (195.21, 100.92, 4.53),
    }
    photo = skimage.data.astronaut()
    (detected,) = networks.near(photo, Crop(255.5 - 1.5, 255.5 - 1.5, 512))
    points = networks.mesh.look(photo, detected).points
    np.testing.assert_allclose(
        points[list(expected)] + [0.5, 0.5, 0], list(expected.values()), atol=1.0
    )


@pytest.mark.parametrize("zoom", [0.4, 4])
def test_points_scale_with_the_picture(zoom):
    photo = scenes.talking_frames()[0]
    resized = cv2.resize(photo, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    (face,), (other,) = find_faces(photo), find_faces(resized)
    difference = (other.points[:, :2] + 0.5) / zoom - 0.5 - face.points[:, :2]
    assert np.abs(difference.mean(axis=0)).max() < 0.6


def test_the_networks_run_while_a_profiler_keeps_what_it_saw():
    """Dask's workers sample their threads' frames, and debuggers keep return values too."""
    photo, kept = scenes.talking_frames()[0], []
    (expected,) = find_faces(photo)
    before = sys.getprofile()
    sys.setprofile(lambda frame, event, value: kept.append((frame, value)))
    try:
        (face,) = find_faces(photo)
    finally:
        sys.setprofile(before)
    np.testing.assert_array_equal(face.points, expected.points)


def test_a_crowd_is_refused():
    with pytest.raises(TooManyFacesError):
        find_faces(np.tile(scenes.talking_frames()[0][30:210, 90:270], (5, 5, 1)))
