"""Photo files."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import PIL.Image
import PIL.ImageOps
import PIL.PngImagePlugin

from enface.core.arrays import Image
from enface.core.errors import InputError, UsageError
from enface.core.files import PathLike, existing_file
from enface.core.staging import staged_file
from enface.media.avif import clean_aperture

_HEIF = frozenset({".heic", ".heif", ".hif"})
IMAGE_SUFFIXES = _HEIF | frozenset(
    {".avif", ".bmp", ".jfif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
)
MAX_PHOTO_PIXELS = 80_000_000
BACKDROP = 128
_WITH_ALPHA = frozenset({".avif", ".png", ".tif", ".tiff", ".webp"})


def is_image(path: PathLike) -> bool:
    """Whether the name is that of a photo and not of a video."""
    return Path(path).suffix.lower() in IMAGE_SUFFIXES


def is_animation(path: PathLike) -> bool:
    """Whether it is a WebP, PNG or AVIF file with several frames, whatever its name."""
    with (
        suppress(OSError, SyntaxError, ValueError, PIL.Image.DecompressionBombError),
        PIL.Image.open(path, formats=("AVIF", "PNG", "WEBP")) as stored,
    ):
        return bool(getattr(stored, "is_animated", False))
    return False


def is_photo(path: PathLike) -> bool:
    """Whether a file that is to be read is one still picture."""
    return is_image(path) and not is_animation(path) and not Path(path).is_dir()


def read_image(path: PathLike, *, keep_grey: bool = False, keep_alpha: bool = False) -> Image:
    """Read a photo upright, as (height, width, 3) RGB; a grey one as 2D if `keep_grey`.

    What is transparent becomes plain grey, unless `keep_alpha` asks for such a photo as RGBA.
    """
    path = existing_file(path)
    import pillow_heif

    pillow_heif.register_heif_opener()  # whatever the name: phones' apps call HEIC files .jpg
    too_large = f"{path}: photos are limited to {MAX_PHOTO_PIXELS // 10**6} megapixels; shrink it"
    try:
        with PIL.Image.open(path) as stored:
            if stored.width * stored.height > MAX_PHOTO_PIXELS:
                raise InputError(too_large)
            photo = as_shown(stored, path)
            if photo.mode.startswith("I"):  # Pillow would clip 16-bit grey, not scale it
                photo = PIL.Image.fromarray((np.asarray(photo) >> 8).astype(np.uint8))
            is_grey = photo.mode in ("1", "L", "LA")
            if (
                photo.has_transparency_data
                and (rgba := np.array(photo.convert("RGBA")))[..., 3].min() < 255
            ):
                if keep_alpha:
                    return rgba
                photo = PIL.Image.fromarray(as_rgb(rgba))
            return np.array(photo.convert("L" if keep_grey and is_grey else "RGB"))
    except PIL.Image.DecompressionBombError as error:
        raise InputError(too_large) from error
    except PermissionError:
        raise
    except (EOFError, OSError, RuntimeError, SyntaxError, ValueError) as error:
        raise InputError(f"{path}: is damaged, or is not a photo") from error


def as_shown(stored: PIL.Image.Image, path: Path) -> PIL.Image.Image:
    """An opened photo, or a frame of an animation, cropped and turned as its file says."""
    if stored.format == "AVIF":
        stored = stored.crop(clean_aperture(path, *stored.size))
    return PIL.ImageOps.exif_transpose(stored)


def can_write(path: PathLike) -> bool:
    """Whether `write_image` knows the format that a name asks for."""
    return Path(path).suffix.lower() in IMAGE_SUFFIXES - _HEIF


def write_image(path: PathLike, image: Image, *, software: str = "") -> None:
    """Write a grey or RGB image in the format that its name asks for. A PNG names `software`."""
    if not can_write(path):
        raise UsageError(f"{path}: a picture's name must end in .png, .jpg or the like")
    if image.shape[2:] == (4,) and Path(path).suffix.lower() not in _WITH_ALPHA:
        image = as_rgb(image)
    texts = PIL.PngImagePlugin.PngInfo()
    if software:
        texts.add_text("Software", software)
    with staged_file(Path(path)) as partial:
        PIL.Image.fromarray(image).save(partial, quality=95, pnginfo=texts)


def as_rgb(image: Image, *, name: str = "frame") -> Image:
    """Check a caller's array, and give grey and RGBA ones three channels."""
    image = np.asarray(image)
    channels = image.shape[2] if image.ndim == 3 else 1
    is_picture = image.ndim in (2, 3) and channels in (1, 3, 4) and image.size > 0
    if image.dtype != np.uint8 or not is_picture:
        raise InputError(
            f"{name}: expected uint8 of shape (height, width, 3), got {image.dtype} {image.shape}"
        )
    image = np.atleast_3d(image)
    if channels == 4:  # the colours of what was erased are still there, and must not show
        alpha = image[..., 3:] / np.float32(255)
        return np.rint(alpha * image[..., :3] + (1 - alpha) * BACKDROP).astype(np.uint8)
    return np.ascontiguousarray(image.repeat(3, axis=2) if channels == 1 else image)
