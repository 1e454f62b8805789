"""`hallucinate`, from Python and from the command line."""

import numpy as np
import PIL.Image
import pytest
import scipy.ndimage
import skimage.data

from enface.core.errors import InputError, NoFaceError, UsageError
from enface.evaluation.hallucination.contestants import psnr
from enface.hallucination import build_gallery, hallucinate, hallucinate_each
from enface.hallucination.imaging.blur import make_camera
from enface.hallucination.imaging.consistency import interpolate
from enface.hallucination.pictures import resize, to_bytes
from enface.media.image import read_image, write_image


def degrade(truth, scale, blur=None, noise=0):
    tiny = make_camera(scale, blur).shrink(truth)
    return to_bytes(tiny + np.random.default_rng(0).normal(0, noise, tiny.shape))


def gain(result, tiny, truth, region=np.s_[:]):
    """Decibels over bicubic."""
    bicubic = resize(tiny, truth.shape[:2])
    return psnr(result.image[region], truth[region]) - psnr(bicubic[region], truth[region])


@pytest.fixture(scope="module")
def face(portraits):
    return portraits["collins"][48:192, 48:192]


@pytest.fixture(scope="module")
def aligned(crops):
    """The made-up people without their last photos, and the first one's last photo."""
    whole = build_gallery(crops, aligned=True)
    kept = [k for k, name in enumerate(whole.photos) if not name.endswith("4.png")]
    return whole.select(kept), read_image(crops / "p0" / "4.png", keep_grey=True)


@pytest.mark.parametrize(("scale", "side"), [(2, 48), (3, 72), (8, 144), (16, 144)])
def test_a_known_face_is_restored_in_colour_and_shrinks_to_the_input(face, gallery, scale, side):
    truth = resize(face, (side, side))
    tiny = degrade(truth, scale)
    result = hallucinate(tiny, gallery, scale=scale)
    assert gain(result, tiny, truth) > 3
    assert np.std(resize(result.image.astype(float), tiny.shape[:2]) - tiny) < 0.5
    assert result.mismatch < 0.5
    [restored] = result.faces
    assert restored.sources[0].person == "collins"
    assert sum(source.share for source in restored.sources) == pytest.approx(1)


@pytest.mark.parametrize(("solver", "least"), [("patches", 6), ("subspace", 5), ("paper", 0.5)])
def test_every_solver_works_on_aligned_crops_and_on_meshes(aligned, face, gallery, solver, least):
    crops, truth = aligned
    result = hallucinate(degrade(truth, 4), crops, scale=4, solver=solver)
    assert result.image.shape == truth.shape
    assert gain(result, degrade(truth, 4), truth) > least
    assert result.faces[0].sources[0].person == "p0"
    result = hallucinate(degrade(face, 8), gallery, scale=8, solver=solver)
    assert gain(result, degrade(face, 8), face) > 0.5


def test_lambda_and_mu_are_used_when_given(aligned):
    crops, truth = aligned
    few, many, loose = (
        hallucinate(degrade(truth, 4), crops, scale=4, solver="paper", lam=lam, mu=mu)
        for lam, mu in ((1e6, 1e-8), (10, 1e-8), (1e6, 100))
    )
    assert len(few.faces[0].sources) < len(many.faces[0].sources)
    assert few.mismatch < 0.5 < loose.mismatch


def test_a_stranger_gets_none_of_the_only_other_persons_features(portraits, gallery):
    truth = portraits["hopper"][48:192, 48:192]
    tiny = degrade(truth, 8)
    result = hallucinate(tiny, gallery.select([0, 1]), scale=8)
    assert gain(result, tiny, truth) > 0
    assert result.faces[0].doubt > 0.5
    assert result.mismatch < 0.5
    assert hallucinate(tiny, gallery, scale=8).faces[0].doubt < 0.1


def test_noise_under_a_blur_is_estimated_and_not_amplified(face, gallery):
    tiny = degrade(face, 6, blur=3, noise=6)
    result = hallucinate(tiny, gallery, scale=6, blur=3)
    assert result.noise == pytest.approx(6, rel=0.35)
    assert result.mismatch < 6.5
    assert gain(result, tiny, face) > 2


def test_noise_in_colour_is_found_even_for_a_stranger(portraits, gallery):
    tiny = degrade(portraits["hopper"][48:192, 48:192], 6, noise=8)
    assert hallucinate(tiny, gallery.select([0, 1]), scale=6).noise == pytest.approx(8, rel=0.3)


def test_a_jpegs_own_error_counts_as_noise(face, gallery, tmp_path):
    tiny = degrade(face, 6)
    PIL.Image.fromarray(tiny).save(tmp_path / "tiny.jpg", quality=70)
    stored = read_image(tmp_path / "tiny.jpg")
    result = hallucinate(tmp_path / "tiny.jpg", gallery, scale=6)
    assert result.noise == pytest.approx(np.std(stored.astype(int) - tiny), rel=0.4)
    assert psnr(result.image, face) > psnr(
        hallucinate(stored, gallery, scale=6, noise_level=0).image, face
    )


@pytest.fixture(scope="module")
def scene(portraits):
    """Both people in front of a cup of coffee, 600x400."""
    picture = skimage.data.coffee().copy()
    picture[40:280, 20:260], picture[140:380, 340:580] = portraits.values()
    return picture


def test_every_face_in_a_larger_picture_is_restored_without_a_seam(scene, gallery):
    tiny = degrade(scene, 5)
    result = hallucinate(tiny, gallery, scale=5)
    assert [face.sources[0].person for face in result.faces] == ["collins", "hopper"]
    assert gain(result, tiny, scene, np.s_[110:210, 100:180]) > 3
    assert gain(result, tiny, scene, np.s_[210:310, 420:500]) > 3
    # The change from plain enlargement fades to nothing at the rim of the area that it covers.
    plain = interpolate(tiny.astype(float), make_camera(5), result.noise)
    change = np.abs(result.image.astype(int) - plain).max(axis=2)
    area = scipy.ndimage.binary_fill_holes(scipy.ndimage.binary_closing(change > 0, iterations=3))
    assert change[area & ~scipy.ndimage.binary_erosion(area)].mean() < 2 < change[area].mean() / 4
    assert not change[:, 280:320].any()


@pytest.mark.parametrize("hint", [{"box": "7, 8, 7, 8"}, {"points": [[9, 10], [11, 10], [10, 13]]}])
def test_a_box_or_points_find_a_face_of_seven_pixels(scene, gallery, hint):
    truth = scene[: 28 * 14, : 42 * 14]
    tiny = degrade(truth, 14)
    result = hallucinate(tiny, gallery, scale=14, **hint)
    assert gain(result, tiny, truth, np.s_[110:210, 100:180]) > 2


def test_an_aligned_gallery_takes_a_box_and_colour(aligned):
    crops, truth = aligned
    picture = (np.pad(truth, 24, "edge")[..., None] * (1, 0.8, 0.6)).astype(np.uint8)
    tiny = degrade(picture, 4)
    result = hallucinate(tiny, crops, scale=4, box=(6, 6, 10, 12))
    assert gain(result, tiny, picture, np.s_[30:66, 30:58]) > 4


@pytest.mark.parametrize(
    "options",
    [
        {"scale": 1}, {"scale": 17}, {"scale": 2.5}, {"solver": "magic"}, {"noise_level": -1},
        {"mu": 0}, {"lam": 5}, {"box": "1,2,3"}, {"box": "1,2,0,4"}, {"points": "1,2,x,4"},
        {"points": "3,3,3,3"}, {"box": "1,2,5,5", "points": "1,2,3,4"},
    ],
)  # fmt: skip
def test_senseless_options_are_usage_errors(options, gallery):
    with pytest.raises(UsageError):
        hallucinate(np.zeros((9, 9), np.uint8), gallery, **{"scale": 4, **options})


def test_unusable_pictures_are_refused(portraits, gallery, aligned):
    flat = np.full((30, 30), 90, np.uint8)
    for picture, options, message in [
        (flat[:2], {}, "too few"),
        (flat / 255, {}, "expected uint8"),
        (np.zeros((3000, 3000), np.uint8), {}, "megapixels"),
        (flat, {"box": (100, 100, 8, 8)}, "outside the picture"),
        (flat, {"box": (5, 5, 1, 1)}, "pixels high"),
        (portraits["collins"], {}, "pixels high"),
    ]:
        with pytest.raises(InputError, match=message):
            hallucinate(picture, gallery, scale=4, **options)
    with pytest.raises(NoFaceError, match="`box`"):
        hallucinate(flat, gallery, scale=4)
    with pytest.raises(InputError, match="cannot be a tiny version"):
        hallucinate(flat[:8], aligned[0], scale=4)


@pytest.mark.parametrize("solver", ["patches", "subspace", "paper"])
@pytest.mark.parametrize("level", [0, 255])
def test_a_blank_crop_stays_blank(gallery, solver, level):
    result = hallucinate(
        np.full((5, 4), level, np.uint8), gallery.select([0]), scale=4, solver=solver
    )
    assert np.abs(result.image.astype(int) - level).mean() < 1


def test_results_replace_nothing_unasked(aligned, tmp_path):
    crops, truth = aligned
    for name in ("a/x.png", "b/x.png"):
        write_image(tmp_path / name, degrade(truth, 4))
    first, second = tmp_path / "a/x.png", tmp_path / "b/x.png"
    for images, output, message in [
        ([first], second, "overwrite=True"),
        ([first], first.parent, "replace the input"),
        ([first, second], tmp_path / "out", "both be written"),
    ]:
        with pytest.raises(InputError, match=message):
            list(hallucinate_each(images, crops, output, scale=4))
    assert read_image(first).shape == read_image(second).shape == (12, 10, 3)


def test_the_command_restores_what_it_can_and_names_its_sources(cli, face, gallery_file, tmp_path):
    write_image(tmp_path / "good.png", degrade(face, 12))
    (tmp_path / "bad.png").write_text("no picture")
    options = ("--gallery", gallery_file, "--scale", 12, "-o", "out")
    result = cli("hallucinate", "bad.png", "good.png", *options, cwd=tmp_path)
    assert result.returncode == 1
    assert result.stderr == "enface: bad.png: is damaged, or is not a photo\n"
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["good.png"]
    assert read_image(tmp_path / "out" / "good.png").shape == face.shape
    output, number, photo, share = result.stdout.splitlines()[0].split("\t")
    assert (output, number, photo.split("/")[0]) == ("out/good.png", "1", "collins")
    assert 0.25 < float(share) <= 1


def test_a_bare_call_on_one_name_writes_its_result(face, gallery_file, tmp_path):
    write_image(tmp_path / "tiny.png", degrade(face, 12))
    (file,) = hallucinate_each(str(tmp_path / "tiny.png"), gallery_file, tmp_path / "out", scale=12)
    np.testing.assert_array_equal(
        file.result.image, read_image(tmp_path / "out/tiny.png", keep_grey=True)
    )
    assert file.faces[0].sources
