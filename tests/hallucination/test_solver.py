"""The camera, the x step, the lasso and the patch weights, each against a plain reference."""

import numpy as np
import PIL.Image
import pytest
import scipy.ndimage
from hypothesis import given
from hypothesis import strategies as st

from enface.core.errors import InputError, UsageError
from enface.hallucination.alignment.dictionary import Dictionary
from enface.hallucination.alignment.placement import FlatPlacement
from enface.hallucination.gallery.store import Gallery
from enface.hallucination.imaging.blur import make_camera
from enface.hallucination.imaging.camera import Camera
from enface.hallucination.imaging.consistency import CyclicStep, XStep, interpolate
from enface.hallucination.pictures import Window
from enface.hallucination.priors.neighbours import Candidates, regress
from enface.hallucination.priors.subspace import Subspace, lasso
from enface.media.image import write_image

seeds = st.integers(0, 2**32 - 1)


def dense_camera(camera, shape, mode):
    """S H as a matrix, with the picture continued as `numpy.pad` does in `mode`."""
    scale, side = camera.scale, len(camera.footprint)
    pixels = np.arange(shape[0] * shape[1] * scale**2).reshape(shape[0] * scale, -1)
    padded = np.pad(pixels, camera.overhang, mode)
    matrix = np.zeros((shape[0] * shape[1], pixels.size))
    for row, (i, j) in enumerate(np.ndindex(shape)):
        seen = padded[i * scale : i * scale + side, j * scale : j * scale + side]
        np.add.at(matrix[row], seen.ravel(), camera.footprint.ravel())
    return matrix


def dense_x_step(matrix, tiny, prior, mu):
    """The paper's closed form, as written."""
    normal = matrix.T @ matrix + mu * np.eye(prior.size)
    return np.linalg.solve(normal, matrix.T @ tiny.ravel() + mu * prior.ravel())


def textured(rng, shape):
    return 128 + 250 * scipy.ndimage.gaussian_filter(rng.normal(size=shape), (3, 3, 0))


@given(seeds, st.integers(2, 4), st.integers(0, 2), st.sampled_from([1e-6, 1e-2, 5.0]))
def test_the_fourier_x_step_is_the_dense_solve_for_any_kernel(seed, scale, overhang, mu):
    rng = np.random.default_rng(seed)
    footprint, shape = rng.random((scale + 2 * overhang,) * 2), tuple(rng.integers(2, 6, 2))
    camera = Camera(scale, footprint / footprint.sum())
    matrix = dense_camera(camera, shape, "wrap")
    tiny, prior = rng.uniform(0, 255, (*shape, 1)), rng.uniform(0, 255, matrix.shape[1])
    residual = tiny - (matrix @ prior).reshape(tiny.shape)
    ours = prior + CyclicStep(camera, shape, smooth=False).correction(residual, mu).ravel()
    expected = dense_x_step(matrix, tiny, prior, mu)
    assert ours == pytest.approx(expected, abs=1e-5 * np.abs(expected).max())


@pytest.mark.parametrize("blur", [None, 1.0, "box:6", "bicubic"])
def test_the_x_step_with_mirrored_edges_is_the_dense_solve(blur):
    rng, camera = np.random.default_rng(0), make_camera(3, blur)
    tiny, prior = rng.uniform(0, 255, (5, 4, 1)), rng.uniform(0, 255, (15, 12, 1))
    matrix = dense_camera(camera, (5, 4), "symmetric")
    assert camera.shrink(prior).ravel() == pytest.approx(matrix @ prior.ravel())
    ours = XStep(camera, (5, 4), smooth=False)(tiny, prior, 0.01)
    assert ours.ravel() == pytest.approx(dense_x_step(matrix, tiny, prior, 0.01), abs=1e-3)


@pytest.mark.parametrize("blur", [None, 2.0, np.eye(5), np.array([[1.0, 2, 0]])])
def test_the_smooth_x_step_agrees_with_the_input_up_to_its_border(blur):
    camera = make_camera(4, blur)
    tiny = camera.shrink(textured(np.random.default_rng(1), (40, 32, 3)))
    sharp = XStep(camera, tiny.shape)(tiny, np.full((40, 32, 3), 128.0), 1e-6)
    assert np.abs(camera.shrink(sharp) - tiny).max() < 0.3


def test_mu_from_the_noise_keeps_a_blur_from_amplifying_it():
    rng, camera = np.random.default_rng(2), make_camera(4, "box:8")
    truth = textured(rng, (64, 64, 1))
    tiny, prior = camera.shrink(truth) + rng.normal(0, 5, (16, 16, 1)), np.full_like(truth, 128)
    step = XStep(camera, tiny.shape)
    chosen = step(tiny, prior, step.choose_mu(tiny - 128, 5))
    assert np.std(chosen - truth) < 0.5 * np.std(step(tiny, prior, 1e-8) - truth)
    assert np.std(camera.shrink(chosen) - tiny) < 5


def test_a_large_picture_is_enlarged_without_seams_between_its_tiles():
    camera = make_camera(2, 0.8)
    tiny = np.rint(camera.shrink(textured(np.random.default_rng(3), (260, 300, 1))))
    tiled = interpolate(tiny, camera, 0).astype(int)
    around_a_seam = interpolate(tiny[70:130, 70:150], camera, 0)
    assert np.abs(tiled[140:260, 140:300] - around_a_seam)[20:, 20:-20].max() <= 2
    assert np.std(camera.shrink(tiled.astype(float)) - tiny) < 0.3


def test_black_beside_white_still_shrinks_to_the_input():
    camera, tiny = make_camera(4), np.kron(np.eye(2), np.full((4, 4), 240.0))[..., None] + 8
    assert np.std(camera.shrink(interpolate(tiny, camera, 0)) - tiny) < 0.5


@pytest.mark.parametrize("scale", [2, 3, 8])
def test_blurs_mean_what_other_tools_mean(scale, tmp_path):
    sharp = textured(np.random.default_rng(4), (12 * scale, 12 * scale, 1))[..., 0]

    def blocks(picture):
        return picture.reshape(12, scale, 12, scale).mean(axis=(1, 3))

    gaussian = scipy.ndimage.gaussian_filter(sharp, 1.5, radius=5)
    assert make_camera(scale, "1,5").shrink(sharp) == pytest.approx(blocks(gaussian))
    spread = np.array([[0, 0, 9], [0, 90, 0], [200, 0, 0]], np.uint8)
    write_image(tmp_path / "Kernel.PNG", spread)
    convolved = blocks(scipy.ndimage.convolve(sharp, spread / spread.sum()))
    assert make_camera(scale, tmp_path / "Kernel.PNG").shrink(sharp) == pytest.approx(convolved)
    pillow = np.asarray(PIL.Image.fromarray(sharp).resize((12, 12), PIL.Image.Resampling.BICUBIC))
    ours = make_camera(scale, " Bicubic").shrink(sharp)
    assert ours[2:-2, 2:-2] == pytest.approx(pillow[2:-2, 2:-2], abs=1e-3)
    assert make_camera(scale, f"box:{scale}").shrink(sharp) == pytest.approx(blocks(sharp))


@pytest.mark.parametrize("blur", ["soft", "box:", "box:0", "-1", "nan", 500])
def test_a_senseless_blur_is_refused(blur):
    with pytest.raises(UsageError, match="blur"):
        make_camera(4, blur)


@pytest.mark.parametrize("kernel", [np.zeros((3, 3)), np.ones(3), np.ones((99, 99))])
def test_a_senseless_kernel_is_refused(kernel):
    with pytest.raises(InputError, match="kernel"):
        make_camera(4, kernel)


@given(seeds)
def test_the_lasso_meets_its_optimality_conditions(seed):
    rng = np.random.default_rng(seed)
    atoms, target = 100 + 20 * rng.normal(size=(30, 50)), 100 + 20 * rng.normal(size=30)
    lambdas = np.array([100.0, 2700.0, 1e9])
    for lam, alpha in zip(lambdas, lasso(atoms.T @ atoms, atoms.T @ target, lambdas), strict=True):
        pull = 2 * atoms.T @ (target - atoms @ alpha)
        used = np.abs(alpha) > 1e-9
        assert np.abs(pull).max() <= lam * (1 + 1e-4)
        assert pull[used] == pytest.approx(lam * np.sign(alpha[used]), rel=1e-4)


def test_the_papers_alternation_tends_to_one_lasso():
    rng, camera = np.random.default_rng(5), make_camera(2)
    pictures = rng.integers(0, 256, (12, 12, 12, 1), np.uint8)
    tiny = camera.shrink(0.7 * pictures[3] + 0.3 * pictures[8]) + rng.normal(0, 3, (6, 6, 1))
    names = list("abcdefghijkl")
    placement = FlatPlacement(
        Gallery.of_crops(names, names, pictures), Window(0, 0, 6, 6), tiny.shape
    )
    step = XStep(camera, tiny.shape, smooth=False)
    subspace = Subspace(Dictionary(placement, tiny, pictures, np.arange(12)), step, 1e-8)
    direct = subspace.solve(2e4)
    assert subspace.alternate(2e4, iterations=200) == pytest.approx(direct, abs=1e-3)
    assert direct[[3, 8]] == pytest.approx([0.7, 0.3], abs=0.08)


@given(seeds)
def test_patch_weights_solve_the_penalised_problem(seed):
    rng, camera = np.random.default_rng(seed), make_camera(2)
    candidates = Candidates(
        rng.integers(0, 256, (5, 8, 8, 1), np.uint8), camera, [-1, 0], np.ones(3)
    )
    tiny = rng.uniform(0, 255, (4, 4, 1))
    found = candidates.nearest(tiny, candidates.distances(tiny), 14, np.ones((4, 4), bool))
    variances = rng.uniform(0.1, 1, found.chosen.shape)
    weights = regress(found, variances, np.full(16, 50.0))
    differences = (found.patches[5] - found.targets[5]).astype(float)
    assert np.mean(differences**2, axis=1) == pytest.approx(found.distances[5], rel=1e-3)
    expected = np.linalg.solve(
        differences @ differences.T + np.diag(50 / variances[5]), np.ones(14)
    )
    assert weights[5] == pytest.approx(expected / expected.sum(), abs=1e-3)
