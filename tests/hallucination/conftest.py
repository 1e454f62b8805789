"""People to restore. Two are public-domain portraits that our dependencies ship."""

import cv2
import matplotlib.cbook
import numpy as np
import pytest
import skimage.data

from enface.hallucination import Gallery, build_gallery
from enface.media.image import read_image, write_image


@pytest.fixture(scope="session")
def portraits():
    """By name, 240x240 RGB pictures with a face about 100 pixels high in the middle."""
    hopper = read_image(matplotlib.cbook.get_sample_data("grace_hopper.jpg", asfileobj=False))
    return {
        "collins": skimage.data.astronaut()[:240, 105:345].copy(),
        "hopper": cv2.resize(hopper[:460, 32:492], (240, 240), interpolation=cv2.INTER_AREA),
    }


@pytest.fixture(scope="session")
def photos(portraits, tmp_path_factory):
    """A folder with two altered copies of each portrait: turned, zoomed, relit, and one grey."""
    folder = tmp_path_factory.mktemp("photos")
    for name, portrait in portraits.items():
        for number, (roll, zoom, gain) in enumerate([(9, 1.5, 0.8), (-7, 0.9, 1.05)]):
            move = cv2.getRotationMatrix2D((120, 120), roll, zoom)
            move[:, 2] += 40
            photo = cv2.warpAffine(portrait, move, (320, 320))
            photo = np.clip(photo * gain, 0, 255).astype(np.uint8)
            write_image(folder / name / f"{number}.png", photo[..., 1] if number else photo)
    return folder


@pytest.fixture(scope="session")
def gallery_file(photos, tmp_path_factory):
    path = tmp_path_factory.mktemp("gallery") / "gallery.npz"
    build_gallery(photos, path)
    return path


@pytest.fixture(scope="session")
def gallery(gallery_file):
    return Gallery.load(gallery_file)


@pytest.fixture(scope="session")
def crops(tmp_path_factory):
    """Six made-up people, each a texture of their own, in five slightly moved 48x40 crops."""
    folder, rng = tmp_path_factory.mktemp("crops"), np.random.default_rng(0)
    for person in range(6):
        layers = [cv2.GaussianBlur(rng.normal(size=(64, 56)), (0, 0), s) * s for s in (1.2, 4)]
        texture = 128 + 45 * layers[0] + 120 * layers[1]
        for number in range(5):
            move = cv2.getRotationMatrix2D((28, 32), rng.normal(0, 2), 1)
            move[:, 2] += rng.normal(-8, 0.7, 2)
            crop = cv2.warpAffine(
                texture, move, (40, 48), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT
            )
            write_image(folder / f"p{person}" / f"{number}.png", crop.clip(0, 255).astype(np.uint8))
    return folder
