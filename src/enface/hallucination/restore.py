"""The call that restores the tiny faces of a picture."""

import math
import os
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from enface.core.arrays import Floats, Image
from enface.core.choices import parse_name
from enface.core.errors import InputError, UsageError, naming
from enface.core.files import PathLike
from enface.core.threads import serial_libraries
from enface.hallucination.alignment.hints import Hint, parse_hint
from enface.hallucination.alignment.locate import locate
from enface.hallucination.alignment.placement import Placement, PosedPlacement
from enface.hallucination.gallery.store import Gallery
from enface.hallucination.imaging.blur import Blur, make_camera
from enface.hallucination.imaging.camera import Camera
from enface.hallucination.imaging.consistency import XStep, clip_to_bytes, interpolate
from enface.hallucination.imaging.jpeg import compression_error
from enface.hallucination.pictures import to_bytes
from enface.hallucination.priors.solvers import SOLVERS, Prior, Settings, Solver, make_prior
from enface.media.image import BACKDROP, MAX_PHOTO_PIXELS, as_rgb, read_image

_SMALLEST_PICTURE = 3


@dataclass(frozen=True)
class SourcePhoto:
    """A photo that a face drew on, and its share of the weights, from 0 to 1."""

    photo: str
    person: str
    share: float


@dataclass(frozen=True)
class RestoredFace:
    """One face of a restoration.

    Attributes
    ----------
    box : (x, y, width, height)
        Where the face is in the input, in the form that `box=` takes.
    angles : (yaw, pitch, roll) or None
        The pose that was found, in degrees; None with a gallery of aligned crops.
    sources : list of SourcePhoto
        The largest share first. Likeness at this size is no evidence of who someone is.
    doubt : float
        From 0 to 1, how much of the gallery's fine detail was held back because it matched badly.
    face : int or None
        In a video, the number that the option `face` takes, if it has one.
    span : (start, end) or None
        In a video, the seconds in which it is seen. `box` and `angles` are those at the start.
    """

    box: tuple[float, float, float, float]
    angles: tuple[float, ...] | None
    sources: list[SourcePhoto]
    doubt: float
    face: int | None = None
    span: tuple[float, float] | None = None


@dataclass(frozen=True, eq=False)
class Restoration:
    """The enlarged uint8 picture, grey, RGB or RGBA like the input, and its faces from the left.

    `noise` is the input's, given or estimated. `mismatch` is the root mean square difference
    between the input and the result shrunk again, around the faces. Both are in grey levels.
    """

    image: Image
    faces: list[RestoredFace]
    noise: float
    mismatch: float


@serial_libraries()
def hallucinate(
    image: Image | PathLike,
    gallery: Gallery | PathLike,
    *,
    scale: int,
    solver: Solver = "patches",
    blur: Blur = None,
    noise_level: float | None = None,
    box: ArrayLike | None = None,
    points: ArrayLike | None = None,
    lam: float | None = None,
    mu: float | None = None,
) -> Restoration:
    """Enlarge a picture, and restore its tiny faces from a gallery of good photos.

    The result is a reconstruction. It is no evidence of who someone is.

    Parameters
    ----------
    image : uint8 ndarray, shape (height, width) or (height, width, 3), or a path
        A crop of one face, or a larger picture.
    gallery : Gallery, or the path of one
    scale : int
        How many times the picture is enlarged, from 2 to 16.
    solver : {"patches", "subspace", "paper"}
        `patches` rebuilds each patch of the face from similar patches of the gallery. `subspace`
        rebuilds the whole face as a sparse combination of photos. `paper` does so by the paper's
        Algorithm 1, without enface's registration and safeguards.
    blur : float, str or ndarray, optional
        How the input was shrunk, if not by block means: a Gaussian's standard deviation in pixels
        of the result, "box:N", "bicubic", or a kernel as an array or a picture file.
    noise_level : float, optional
        The standard deviation of the input's noise, in grey levels. Estimated unless given.
    box : (x, y, width, height), optional
        Roughly where the face is, from the forehead to the chin and from cheek to cheek.
    points : ndarray, shape (2 to 5, 2), optional
        x and y of the eyes, the image's left one first. Then the mouth; or the nose's tip and the
        mouth; or the nose's tip and the mouth's corners.
    lam, mu : float, optional
        The paper's sparsity penalty λ, which "patches" does not use, and the prior's weight μ.
        By default they are chosen from the data.
    """
    camera, settings = make_camera(scale, blur), make_settings(solver, noise_level, lam, mu)
    hint = parse_hint(box, points)
    gallery = gallery if isinstance(gallery, Gallery) else Gallery.load(gallery)
    return restore(image, gallery, camera, settings, hint)


def make_settings(
    solver: Solver, noise_level: float | None, lam: float | None, mu: float | None
) -> Settings:
    """Check the user's choices."""
    solver = parse_name(solver, SOLVERS, parameter="solver")
    if noise_level is not None and not 0 <= noise_level <= 100:
        raise UsageError(f"`noise_level` must be from 0 to 100 grey levels, not {noise_level}")
    for name, value in (("lam", lam), ("mu", mu)):
        if value is not None and not 0 < value < math.inf:
            raise UsageError(f"`{name}` must be above zero, not {value}")
    if lam is not None and solver == "patches":
        raise UsageError("`lam` has no part in `solver='patches'`; choose subspace or paper")
    return Settings(solver, noise_level, lam, mu)


def restore(
    image: Image | PathLike, gallery: Gallery, camera: Camera, settings: Settings, hint: Hint
) -> Restoration:
    """`hallucinate`, once its options are checked."""
    image = image if isinstance(image, str | os.PathLike) else np.asarray(image)
    name = "image" if isinstance(image, np.ndarray) else str(image)
    pixels = (
        image
        if isinstance(image, np.ndarray)
        else read_image(image, keep_grey=True, keep_alpha=True)
    )
    rgb = as_rgb(pixels, name=name)
    tiny = working_copy(rgb, camera.scale, name)
    errors = None if isinstance(image, np.ndarray) else compression_error(image, rgb)
    with naming(name):
        placements = locate(tiny, gallery, camera, hint)
        priors = [
            make_prior(tiny, placement, camera, settings, rms_on_face(errors, placement))
            for placement in placements
        ]

    noise = float(np.median([prior.noise for prior in priors]))
    sharp = interpolate(tiny, camera, noise)
    misses = [paste(prior, sharp, tiny, camera, settings) for prior in priors]
    if sharp.shape[2] == 1:
        sharp = sharp[..., 0] if pixels.ndim == 2 or pixels.shape[2] == 1 else as_rgb(sharp)
    if pixels.shape[2:] == (4,):
        sharp = _with_alpha(sharp, pixels[..., 3], camera.scale)
    mismatch = math.sqrt(np.mean(np.concatenate(misses) ** 2))
    return Restoration(sharp, [describe(prior) for prior in priors], noise, mismatch)


def working_copy(rgb: Image, scale: int, name: str) -> Floats:
    """The picture as float32, with one channel if it has no colour."""
    height, width = rgb.shape[:2]
    if min(height, width) < _SMALLEST_PICTURE:
        raise InputError(f"{name}: {width}x{height} pixels are too few to hold a face")
    if height * width * scale**2 > MAX_PHOTO_PIXELS:
        raise InputError(
            f"{name}: {width}x{height} enlarged {scale} times is over the limit of "
            f"{MAX_PHOTO_PIXELS // 10**6} megapixels; crop it around the face"
        )
    return (rgb[..., :1] if (rgb == rgb[..., :1]).all() else rgb).astype(np.float32)


def _with_alpha(sharp: Image, alpha: Image, scale: int) -> Image:
    """Take the backdrop out again, and give the result the input's transparency."""
    alpha = alpha.repeat(scale, axis=0).repeat(scale, axis=1)[..., None]
    colours = BACKDROP + (sharp - np.float32(BACKDROP)) * 255 / np.maximum(alpha, 1)
    return np.dstack([to_bytes(colours * (alpha > 0)), alpha])


def rms_on_face(squares: Floats | None, placement: Placement) -> float:
    """The root of the mean of some squares over a face."""
    if squares is None:
        return 0.0
    return math.sqrt(
        np.average(squares[placement.window.slices()], weights=placement.face(1) + 1e-6)
    )


def paste(prior: Prior, sharp: Image, tiny: Floats, camera: Camera, settings: Settings) -> Floats:
    """Fade a face into the enlarged picture, then make the blend agree with the input.

    Returns by how much the face's window, shrunk again, misses the input.
    """
    scale, window = camera.scale, prior.placement.window
    around = window.grown(math.ceil(camera.overhang / scale) + 3, tiny.shape)
    inner = window.within(around)
    blend = sharp[around.slices(scale)].astype(np.float32)
    face = blend[inner.slices(scale)]
    face += prior.weight[..., None] * (prior.picture - face)

    residual = np.zeros_like(tiny[around.slices()])
    residual[inner.slices()] = tiny[window.slices()] - camera.shrink(blend)[inner.slices()]
    step = XStep(camera, residual.shape, smooth=settings.is_smooth)
    mu = settings.mu or step.choose_mu(residual, prior.noise)
    sharp[around.slices(scale)] = result = clip_to_bytes(
        blend + step.correction(residual, mu), camera
    )
    return (camera.shrink(result)[inner.slices()] - tiny[window.slices()]).ravel()


def sources_of(gallery: Gallery, shares: Floats) -> list[SourcePhoto]:
    """From the share of each of a gallery's photos."""
    return [
        SourcePhoto(gallery.photos[k], gallery.people[k], float(shares[k]))
        for k in np.argsort(-shares, kind="stable")
        if shares[k] > 0
    ]


def describe(prior: Prior) -> RestoredFace:
    placement = prior.placement
    sources = sources_of(placement.gallery, np.bincount(prior.photos, prior.shares).astype(float))
    angles = (
        tuple(placement.pose.angles.tolist()) if isinstance(placement, PosedPlacement) else None
    )
    return RestoredFace(placement.box, angles, sources, prior.uncertainty)
