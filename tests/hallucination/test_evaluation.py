"""The protocols, on made-up people and on the real data sets."""

import csv

import numpy as np
import pytest

from enface import evaluate_hallucinate
from enface.core.errors import InputError, UsageError
from enface.evaluation.hallucination.baselines import BASELINES
from enface.evaluation.hallucination.conditions import sweep, trials
from enface.evaluation.hallucination.datasets import read_dataset
from enface.hallucination.imaging.blur import make_camera
from enface.media.image import read_image


@pytest.mark.parametrize("name", BASELINES)
def test_a_baseline_rebuilds_one_of_its_examples(name):
    examples = np.random.default_rng(0).integers(0, 256, (6, 24, 24, 1), np.uint8)
    camera, truth = make_camera(3), examples[4].astype(float)
    function, grid = BASELINES[name]
    errors = [
        np.std(picture - truth)
        for _, picture in function(camera.shrink(truth), examples, camera, grid)
    ]
    assert min(errors) < 0.1 * truth.std()


def test_no_probe_is_in_its_gallery_and_tuning_never_sees_a_test_probe(crops):
    dataset = read_dataset(crops)
    test, tuning, gallery, tuning_gallery = (
        {photo.name for photo in photos}
        for photos in (
            dataset.test.probes,
            dataset.tuning.probes,
            dataset.test.gallery,
            dataset.tuning.gallery,
        )
    )
    assert test == {f"p{person}/4.png" for person in range(6)}
    assert not test & (gallery | tuning | tuning_gallery)
    assert not tuning & tuning_gallery
    _, fewer, strangers = sweep([4], ["0"], [0], [0, 2], True)
    assert len(next(trials(dataset, dataset.test, fewer, None, None, 0)).crops) == 12
    for trial in trials(dataset, dataset.test, strangers, None, None, 0):
        assert trial.probe.person not in trial.crops.people


def test_the_command_writes_scores_and_sheets(cli, crops, tmp_path):
    options = ("--noise-level", "0,4", "--strangers", "--solver", "patches, TLcR", "--limit", 2)
    result = cli("evaluate", "hallucinate", crops, *options, "-o", tmp_path)
    assert result.returncode == 0, result.stderr
    with (tmp_path / "scores.csv").open() as file:
        scores = {
            (row["condition"], row["solver"]): float(row["psnr"]) for row in csv.DictReader(file)
        }
    assert len(scores) == 9
    assert scores["x4", "patches"] > scores["x4", "tlcr"] > scores["x4", "bicubic"]
    assert (
        scores["x4", "patches"]
        > scores["x4, noise 4", "patches"]
        > scores["x4, strangers", "patches"]
    )
    assert f"{scores['x4', 'patches']:.1f}"[:2] in result.stdout
    assert read_image(tmp_path / "sheet-3.png").shape[0] == 5 * 96


def test_a_table_of_poses_is_scored_by_pose_with_3d_alignment(photos, tmp_path):
    rows = ["File;Person;Series;Tilt;Pan;face_cx;face_cy;face_h"]
    for name in ("collins", "hopper"):
        rows += [
            f"{photos}/{name}/1.png;{name};1;{pose};160;160;100" for pose in ("0;-30", "15;15")
        ]
        (tmp_path / f"{name}.png").write_bytes((photos / name / "0.png").read_bytes())
        rows.append(f"{name}.png;{name};2;0;0;160;160;150")
    (tmp_path / "labels.tsv").write_text("\n".join(rows))
    scores = evaluate_hallucinate(tmp_path, tmp_path / "out", solvers=["eigen+3d", "patches+3d"])
    assert {score["pose"] for score in scores} == {"all", "±30°"}
    assert next(score for score in scores if score["solver"] == "patches+3d")["worst_gain"] > 2


def test_bad_requests_are_refused(crops, tmp_path):
    with pytest.raises(UsageError, match=r"`solvers` must be one of .*, not 'gan'"):
        evaluate_hallucinate(crops, tmp_path, solvers=["gan"])
    with pytest.raises(UsageError, match="scale"):
        evaluate_hallucinate(crops, tmp_path, scales=[4, 40])
    with pytest.raises(InputError, match="needs a subfolder of"):
        evaluate_hallucinate(crops / "p0", tmp_path)


def test_orl_is_restored_above_its_goal_and_strangers_above_bicubic(data, tmp_path):
    folder = data / "faces" / "orl"
    scores = evaluate_hallucinate(folder, tmp_path, scales=[8], strangers=True, solvers=["patches"])
    bicubic, known, _, strangers = scores
    assert bicubic["psnr"] == pytest.approx(22.7, abs=0.1)
    assert known["psnr"] > 26.5
    assert strangers["worst_gain"] > 0


def test_turned_faces_gain_from_3d_alignment(data, tmp_path):
    solvers = ["patches", "patches+3d"]
    scores = evaluate_hallucinate(data / "faces" / "pointing04", tmp_path, solvers=solvers, limit=6)
    bicubic, flat, posed = (score["psnr"] for score in scores if score["pose"] == "all")
    assert posed > flat + 0.2 > bicubic + 2
