import numpy as np
import pytest
import scenes

import enface
from enface.evaluation.frontal.outliers import ESTIMATORS, simulate_outliers
from enface.evaluation.frontal.pairs import read_pairs
from enface.evaluation.frontal.protocol import evaluate_frontalize
from enface.evaluation.frontal.zncc import mouth_zncc
from enface.media.image import write_image


def test_zncc_is_a_correlation_within_its_search():
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 200, (96, 96, 1), np.uint8).repeat(3, axis=2)
    noisy = truth + rng.integers(0, 56, (96, 96, 1), np.uint8)
    expected = np.corrcoef(truth[26:70, 16:80, 0].ravel(), noisy[26:70, 16:80, 0].ravel())[0, 1]
    assert mouth_zncc(noisy, truth) == pytest.approx(expected, abs=1e-4)
    assert mouth_zncc(np.roll(truth // 2 + 9, (8, -8), axis=(0, 1)), truth) > 0.999
    assert mouth_zncc(np.roll(truth, 9, axis=0), truth) < 0.5
    assert mouth_zncc(0 * truth, truth) == 0


def test_our_fit_outlasts_the_others_among_outliers():
    rotation = dict(zip(ESTIMATORS, simulate_outliers(trials=12)[..., 0].T, strict=True))
    assert all(errors[0] < 1.2 for errors in rotation.values())
    assert rotation["GUM-EM"][2] < 1.5 < rotation["Gen-Horn"][2]
    assert rotation["enface"][-1] < 2.2 < 5 < rotation["Horn"][-1]


def test_a_folder_of_videos_and_photos_is_scored_by_yaw(cli, tmp_path):
    for folder, yaw in [("Frontal", 0), ("25", 25)]:
        (tmp_path / "pairs" / folder).mkdir(parents=True)
        frames = [
            scenes.puppet().render(np.array([yaw, 0, 0]), opening=o) for o in scenes.OPENING[:8]
        ]
        scenes.write_clip(tmp_path / "pairs" / folder / "a.mp4", frames)
        write_image(tmp_path / "pairs" / folder / "b.png", frames[0])
    result = cli(
        "evaluate", "frontalize", "pairs", "--outliers", "--trials=1", "-o", "out", cwd=tmp_path
    )
    assert result.returncode == 0
    row = np.genfromtxt(tmp_path / "out/pairs.csv", delimiter=",", names=True)[0]
    assert (row["yaw"], row["frames"]) == (25, 9)
    assert min(row["dynamic"], row["robust"]) > max(row["similarity"], row["affine"])
    assert (tmp_path / "out/outliers.png").stat().st_size > 10_000

    (tmp_path / "pairs/Frontal/b.png").unlink()
    with pytest.raises(enface.InputError, match=r"b\.png: has no frontal file"):
        read_pairs(tmp_path / "pairs")


def test_rendered_heads_give_their_pose_back(data):
    tables = evaluate_frontalize(data / "grid/others/s27_bbbp8n.mp4", ict=data / "ict/ict_face.npz")
    at_30 = tables["rendered"][1]
    assert at_30["pose error"] < 7  # the mean over five speakers is 4.8
    assert at_30["opening r"] > 0.9
    assert 1 - at_30["dynamic"] < 0.6 * (1 - at_30["similarity"])


def test_a_pair_whose_turned_face_is_never_found_scores_zero(tmp_path):
    for folder in ("frontal", "30"):
        write_image(tmp_path / folder / "a.png", scenes.talking_frames()[0])
        write_image(tmp_path / folder / "b.png", scenes.talking_frames()[0])
    both = evaluate_frontalize(tmp_path)["pairs"][0]
    write_image(tmp_path / "30/b.png", np.zeros((99, 99, 3), np.uint8))
    one = evaluate_frontalize(tmp_path)["pairs"][0]
    assert (one["frames"], one["dynamic"]) == (2, pytest.approx(both["dynamic"] / 2))
