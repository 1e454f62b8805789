import csv
import shutil
import subprocess
import sys

import numpy as np
import parselmouth
import pytest
import scenes
from parselmouth.praat import call

import enface
from enface.face.landmarks.indices import INNER_LIPS
from enface.face.lips.measures import lip_lengths
from enface.phonetics.events import find_closures, find_gestures
from enface.phonetics.eye_distances import eye_distances
from enface.phonetics.frames import LipFrames, speed_of
from enface.phonetics.intervals import interval_columns
from enface.text.textgrids import Interval, read_tier


def opening_and_closing(fps):
    """Lips that open to 10 mm and close again, four times a second."""
    time = np.arange(fps + 1) / fps
    opening = 5 - 5 * np.cos(8 * np.pi * time)
    return LipFrames(
        time, 1 + 0 * time, {"opening": opening}, {"opening": speed_of(opening, time)}, {}, 1.0
    )


def praat_grid(path, command="Save as text file", label="ʃ"):
    grid = call("Create TextGrid", 0, 2, "words phones", "")
    for time in (0.5, 0.9):
        call(grid, "Insert boundary", 2, time)
    call(grid, "Set interval text", 2, 2, label)
    call(grid, command, str(path))
    return path


def test_the_area_is_that_of_the_inner_lips():
    angles = -np.linspace(np.pi, -np.pi, 20, endpoint=False)
    points = np.zeros((1, 468, 3))
    points[0, INNER_LIPS, :2] = np.column_stack([20 * np.cos(angles), 5 * np.sin(angles)])
    assert lip_lengths(points)["area"] == pytest.approx(10 * 20 * 5 * np.sin(np.pi / 10))


@pytest.mark.parametrize("fps", [60, 240])
def test_events_are_where_a_cosine_has_them(fps):
    frames = opening_and_closing(fps)
    half = np.arccos(0.8) / (8 * np.pi)
    assert list(find_closures(frames))[1] == pytest.approx((0.25 - half, 0.25 + half), abs=0.003)
    gestures = list(find_gestures(frames))
    assert [gesture.kind for gesture in gestures] == ["opening", "closing"] * 4
    slow = np.arcsin(0.2) / (8 * np.pi)
    found = gestures[2].onset, gestures[2].peak, gestures[2].target
    assert found == pytest.approx((0.25 + slow, 0.3125, 0.375 - slow), abs=0.6 / fps)
    assert np.nanmax(frames.speeds["opening"]) == pytest.approx(40 * np.pi, rel=0.05)


def test_an_interval_has_its_mean_extremes_and_points_however_short():
    intervals = [Interval("a", 0.25, 0.5), Interval("b", 0.3124, 0.3126)]
    table = interval_columns(opening_and_closing(240), intervals, [25, 50])
    for name, expected in {"mean": 5, "min": 0, "max": 10, "25": 5, "50": 10}.items():
        assert table[f"opening_{name}"] == pytest.approx([expected, 5], abs=0.05)


@pytest.mark.parametrize("command", ["Save as text file", "Save as short text file"])
@pytest.mark.parametrize("label", ["ʃ", 'é"'])
def test_praats_own_files_are_read(command, label, tmp_path):
    path = praat_grid(tmp_path / "a.TextGrid", command, label)
    assert read_tier(path, "Phones") == [Interval(label, 0.5, 0.9)]
    with pytest.raises(enface.InputError, match="one of: words, phones"):
        read_tier(path, None)
    path.write_text("something else")
    with pytest.raises(enface.InputError, match="is not a TextGrid"):
        read_tier(path, "phones")


def test_frames_follow_the_truth_in_true_millimetres(talk):
    usual, larger = (enface.measure(talk, eye_distance=mm).table for mm in (60, 66))
    assert np.corrcoef(usual["height"], scenes.OPENING)[0, 1] > 0.9
    assert np.corrcoef(usual["lower_lip"], scenes.OPENING)[0, 1] > 0.8
    assert larger["width"] == pytest.approx(1.1 * usual["width"])
    assert larger["area"] == pytest.approx(1.21 * usual["area"])


def test_the_command_writes_intervals_events_and_plots_without_torch(talk, tmp_path):
    video = shutil.copy(talk, tmp_path / "a.mp4")
    praat_grid(tmp_path / "a.TextGrid", label="$x^$")
    (tmp_path / "b.mp4").write_text("no video")
    praat_grid(tmp_path / "b.TextGrid")
    script = "import sys, atexit; atexit.register(lambda: print('torch' in sys.modules))\n"
    script += "from enface.cli.main import main; main()"
    options = ["--tier", "phones", "-o", "lips.csv", "--events", "--plot"]
    command = [sys.executable, "-c", script, "measure", video, "b.mp4", *options]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert (result.returncode, result.stdout.split()[-1]) == (1, "False")
    assert "b.mp4: is damaged" in result.stderr
    with (tmp_path / "lips.csv").open(encoding="utf-8") as table:
        (row,) = csv.DictReader(table)
    assert (row["label"], float(row["duration"])) == ("$x^$", 0.4)
    events = parselmouth.read(str(tmp_path / "lips/a.TextGrid"))
    assert [call(events, "Get tier name", k) for k in (1, 2, 3)] == [
        "closure",
        "gesture",
        "landmark",
    ]
    assert call(events, "Get number of points", 3) >= 3
    assert (tmp_path / "lips/a.png").exists()


def test_eye_distances_go_by_speaker(tmp_path):
    (table := tmp_path / "eyes.csv").write_text("Speaker;Eye distance\ns1;61,5\nS10;66\n")
    videos = [tmp_path / "s1/a.mp4", tmp_path / "s10_b.mp4"]
    assert eye_distances(table, videos) == [61.5, 66]
    with pytest.raises(enface.InputError, match="names no speaker"):
        eye_distances(table, [tmp_path / "s11_a.mp4"])
    with pytest.raises(enface.UsageError, match="millimetres"):
        eye_distances("6.3", videos)


def test_real_bilabials_close_and_rounded_vowels_are_narrow(data):
    table = enface.measure(data / "grid/s1/bbaf2n.mp4", timings=data / "grid/s1.tsv").table
    assert table["label"].tolist() == ["bin", "blue", "at", "f", "two", "now"]
    assert table["opening_min"][:2].max() < 1 < table["opening_min"][4]
    assert table["width_75"][[1, 4]].max() < table["width_75"][0] - 1
