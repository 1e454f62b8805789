import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import LinearNDInterpolator
from scipy.ndimage import map_coordinates
from scipy.spatial import Delaunay

from enface.face.geometry.raster import rasterize
from enface.face.geometry.sampling import sample_affine, sample_map


@given(st.integers(0, 999))
def test_interpolation_agrees_with_scipy(seed):
    rng = np.random.default_rng(seed)
    vertices, values = rng.uniform(-10, 40, (30, 3)), rng.normal(size=(30, 2))
    mesh = Delaunay(vertices[:, :2])
    depth, drawn = rasterize(vertices, mesh.simplices, (24, 32), values)
    interpolate = LinearNDInterpolator(mesh, np.column_stack([vertices[:, 2], values]))
    expected = interpolate(*np.meshgrid(np.arange(32), np.arange(24)))
    covered = np.isfinite(depth)
    np.testing.assert_array_equal(covered, np.isfinite(expected[..., 0]))
    np.testing.assert_allclose(np.dstack([depth, drawn])[covered], expected[covered], atol=1e-4)


def test_the_nearest_surface_wins_in_any_order_and_edges_leave_no_cracks():
    square = np.array([[0, 0], [7, 0], [7, 7], [0, 7]])
    vertices = np.vstack([np.column_stack([square, np.full(4, z)]) for z in (5.0, 2.0)])
    triangles = np.array([[0, 1, 2], [0, 2, 3], [4, 6, 5], [4, 7, 6]])
    for order in (triangles, triangles[::-1]):
        assert (rasterize(vertices, order, (8, 8))[0] == 2).all()


def test_sampling_agrees_with_scipy_and_repeats_the_edge():
    rng = np.random.default_rng(0)
    picture = rng.integers(0, 256, (40, 50, 3), np.uint8)
    positions = rng.uniform(-5, 55, (16, 16, 2)).astype(np.float32)
    rows_and_columns = positions.transpose(2, 0, 1)[::-1]
    expected = map_coordinates(
        picture[..., 1].astype(float), rows_and_columns, order=1, mode="nearest"
    )
    np.testing.assert_allclose(sample_map(picture, positions, step=1)[..., 1], expected, atol=6)


@given(st.floats(2, 9))
def test_shrinking_does_not_alias_or_shift(step):
    ramp = np.broadcast_to(np.arange(200)[None, :, None], (200, 200, 3))
    stripes = ramp + 50 * (np.arange(200) % 2)[None, :, None]
    view = sample_affine(
        stripes.astype(np.uint8), np.array([[step, 0, 30], [0, step, 30]]), (12, 12)
    )
    error = view[..., 0] - (30 + step * np.arange(12) + 25)
    assert np.abs(error).max() < 14
    assert abs(error.mean()) <= 1  # two roundings of the grey level
