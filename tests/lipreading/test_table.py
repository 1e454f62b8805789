import json
import shutil

import numpy as np
import pytest

from enface import InputError, UsageError
from enface.datasets.raw import read_spoken
from enface.evaluation.heads import head_angles
from enface.evaluation.lipreading.protocol import evaluate_lipread, format_table
from enface.evaluation.lipreading.scores import error_rate


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def test_cases_come_from_a_table(tmp_path):
    touch(tmp_path, "a.mp4", "b.MOV", "c.mp4")
    (tmp_path / "t.csv").write_text(
        "file;transcript;split\na.mp4;Go on!;Test\nb;up;dev\nc;no;train"
    )
    (case,) = read_spoken(tmp_path, [tmp_path / "t.csv"], None, "test")
    assert (case.path.name, case.words) == ("a.mp4", ("go", "on"))
    assert read_spoken(tmp_path, [tmp_path / "t.csv"], None, "val")[0].path.name == "b.MOV"
    with pytest.raises(InputError, match="`transcripts`"):
        read_spoken(tmp_path, [], None, "test")


def test_cases_come_from_lrws_folders(tmp_path):
    touch(tmp_path, "ABOUT/test/ABOUT_1.mp4", "ABOUT/train/ABOUT_1.mp4", "YOUNG/test/YOUNG_1.mp4")
    assert [c.words for c in read_spoken(tmp_path, [], None, "test")] == [("about",), ("young",)]


def test_the_standard_error_matches_a_bootstrap_over_clips():
    rng = np.random.default_rng(0)
    words = rng.integers(3, 9, 200)
    errors = rng.binomial(words, rng.random(200))
    picks = rng.integers(0, 200, (4000, 200))
    rate, standard_error = error_rate(list(zip(errors, words, strict=True)))
    assert rate == pytest.approx(100 * errors.sum() / words.sum())
    assert standard_error == pytest.approx(
        np.std(100 * errors[picks].sum(1) / words[picks].sum(1)), rel=0.05
    )


def test_a_moving_head_reaches_thirty_degrees_and_no_more():
    assert 29 < np.abs(head_angles("moving", 75, np.random.default_rng(0))).max() <= 30


def test_turns_need_a_head(tmp_path):
    with pytest.raises(UsageError, match="`ict`"):
        evaluate_lipread(tmp_path, turns="30")


def test_the_table_on_real_clips(cli, data, tmp_path):
    lines = (data / "grid/split.tsv").read_text().splitlines()
    for name in [line.split("\t")[0] for line in lines if line.endswith("test")][:2]:
        shutil.copy(data / f"grid/s1/{name}.mp4", tmp_path)
    ict = ["--ict", data / "ict/ict_face.npz", "--turns", "30"]
    result = cli("evaluate", "lipread", tmp_path, "--timings", data / "grid/s1.tsv", *ict, "--json")
    rows = json.loads(result.stdout)
    cells = {(row["condition"], row["trained_on"], row["tested_on"]): row for row in rows}
    assert len(cells) == 8
    assert cells["as recorded", "frontal", "frontal"]["isolated_accuracy"] > 80
    turned = "synthetic, held at 30°"
    frontal, flat = cells[turned, "frontal", "frontal"], cells[turned, "2D crop", "2D crop"]
    assert frontal["word_error_rate"] < 20
    assert frontal["confidence"] > flat["confidence"]
    assert format_table(rows).count("synthetic") == 4
