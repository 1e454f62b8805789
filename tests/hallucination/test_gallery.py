"""Building galleries, and their files."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from enface.core.errors import InputError
from enface.hallucination import Gallery, build_gallery, hallucinate
from enface.hallucination.pictures import resize
from enface.media.image import write_image

SAMPLES = Path(__file__).parents[1] / "samples"


def test_unusable_photos_are_listed_and_left_out(portraits, tmp_path, cli):
    folder = tmp_path / "in"
    write_image(folder / "Zoë B" / "1998" / "large.JPG", resize(portraits["collins"], (1800, 1800)))
    write_image(folder / "loose.png", portraits["hopper"])
    write_image(folder / "Zoë B" / "both.png", np.hstack(list(portraits.values())))
    write_image(folder / "Zoë B" / "wall.png", np.full((90, 90), 200, np.uint8))
    write_image(folder / "Zoë B" / "small.png", resize(portraits["hopper"], (60, 60)))
    for name in ("broken.jpg", "phone.heic", "._large.JPG"):
        (folder / "Zoë B" / name).write_text("not a picture")
    result = cli("gallery", folder, "-o", tmp_path / "g.npz")
    assert result.returncode == 0, result.stderr
    causes = {
        "both": "2 faces",
        "broken": "damaged",
        "phone": "damaged",
        "small": "pixels high",
        "wall": "no face",
    }
    for line, (name, cause) in zip(result.stderr.splitlines(), causes.items(), strict=True):
        assert name in line
        assert cause in line
    built = Gallery.load(tmp_path / "g.npz")
    assert built.photos == ("Zoë B/1998/large.JPG", "loose.png")
    assert built.people == ("Zoë B", "in")
    assert built.texture(0, least_side=150).shape == (160, 160, 3)


def test_a_gallery_is_not_replaced_unasked(crops, tmp_path):
    (tmp_path / "g.npz").write_text("mine")
    with pytest.raises(InputError, match="`overwrite"):
        build_gallery(crops, tmp_path / "g.npz", aligned=True)
    with pytest.raises(InputError, match="replace the input"):
        build_gallery(crops, crops / "p0" / "0.png", aligned=True, overwrite=True)
    assert (tmp_path / "g.npz").read_text() == "mine"
    built = build_gallery(crops, tmp_path / "g.npz", aligned=True, overwrite=True)
    assert np.array_equal(Gallery.load(tmp_path / "g.npz").arrays["crops"], built.arrays["crops"])


def test_folders_without_a_gallery_in_them_are_refused(crops, tmp_path):
    with pytest.raises(InputError, match="holds no photos"):
        build_gallery(tmp_path)
    shutil.copytree(crops / "p0", tmp_path / "p0")
    with pytest.raises(InputError, match="`aligned"):
        build_gallery(tmp_path, tmp_path / "g.npz")
    write_image(tmp_path / "p0" / "odd.png", np.zeros((9, 7), np.uint8))
    with pytest.raises(InputError, match=r"odd.png: is 7x9, but 5 of the crops are 40x48"):
        build_gallery(tmp_path, tmp_path / "g.npz", aligned=True)
    assert not (tmp_path / "g.npz").exists()


@pytest.mark.parametrize("name", ["gallery-v1.npz", "gallery-aligned-v1.npz"])
def test_stored_galleries_still_restore_their_own_face(name):
    """The samples hold one drawn face, which the aligned one has as a plain picture."""
    truth = Gallery.load(SAMPLES / "gallery-aligned-v1.npz").arrays["crops"][0]
    tiny = resize(truth, (16, 16))
    result = hallucinate(tiny, SAMPLES / name, scale=4)
    assert result.faces[0].sources[0].photo == "drawn/face.png"
    ours, bicubic = (np.std(p.astype(int) - truth) for p in (result.image, resize(tiny, (64, 64))))
    assert ours < 0.6 * bicubic


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 2}, "upgrade enface"),
        ({"format": "enface track"}, "not an enface gallery"),
        ({"people": np.array([3])}, "damaged"),
        ({"vertices": np.full((1, 33, 33, 3), np.nan)}, "damaged"),
        ({"texture_ends": np.array([5])}, "damaged"),
        ({"crops": np.zeros(3, np.uint8)}, "damaged"),
        ({"textures": np.zeros(5, np.uint8), "texture_ends": np.array([5])}, "damaged"),
    ],
)
def test_a_newer_or_damaged_gallery_is_refused(change, message, tmp_path):
    with np.load(SAMPLES / "gallery-v1.npz") as sample:
        np.savez(tmp_path / "g.npz", **{**sample, **change})
    with pytest.raises(InputError, match=message):
        hallucinate(np.eye(8, dtype=np.uint8), tmp_path / "g.npz", scale=2)


def test_a_gallery_that_was_cut_short_is_refused(tmp_path):
    (tmp_path / "g.npz").write_bytes((SAMPLES / "gallery-v1.npz").read_bytes()[:9000])
    with pytest.raises(InputError, match="damaged"):
        Gallery.load(tmp_path / "g.npz")
