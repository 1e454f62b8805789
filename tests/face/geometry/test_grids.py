"""The kernels' own filters, against OpenCV's and SciPy's."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from enface.face.geometry import grids

SIZES = st.integers(20, 90)


def noise(size):
    return np.random.default_rng(size).random((size, size), np.float32)


@given(SIZES, st.floats(0.5, 6))
def test_a_blur_is_scipys(size, sigma):
    reach = int(np.ceil(3 * sigma))
    expected = ndimage.gaussian_filter(noise(size), sigma, mode="mirror", radius=reach)
    np.testing.assert_allclose(grids.blurred(noise(size), sigma), expected, atol=1e-5)


@given(SIZES, st.integers(96, 256))
def test_enlarging_is_opencvs(cells, size):
    expected = cv2.resize(noise(cells), (size, size))
    np.testing.assert_allclose(grids.enlarged(noise(cells), size), expected, atol=1e-4)


@given(SIZES, st.integers(1, 3))
def test_cell_means_are_block_means(cells, side):
    pixels = np.random.default_rng(0).integers(0, 256, (cells * side, cells * side, 3), np.uint8)
    expected = pixels.reshape(cells, side, cells, side, 3).mean(axis=(1, 3))
    np.testing.assert_allclose(grids.cell_means(pixels, cells), expected, atol=1e-3)


@given(SIZES)
def test_distances_are_opencvs(size):
    is_inside = noise(size) > 0.02
    found = grids.distance_inside(np.where(is_inside, 1, np.inf).astype(np.float32))
    expected = cv2.distanceTransform(is_inside.view(np.uint8), cv2.DIST_L2, 3)
    np.testing.assert_allclose(found, expected, atol=0.01)


@given(st.floats(-5, 25), st.floats(-5, 25))
def test_a_value_between_cells_is_scipys(x, y):
    (expected,) = ndimage.map_coordinates(noise(20), [[y], [x]], order=1, mode="nearest")
    assert grids.value_at(noise(20), x, y) == pytest.approx(expected, abs=1e-5)
