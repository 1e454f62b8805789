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
from enface.phonetics.aperture import aperture_lengths, find_gaps, trust
from enface.phonetics.chin import STRIP_SHAPE, chin_shifts
from enface.phonetics.events import find_closures, find_gestures
from enface.phonetics.frames import LipFrames, measure_frames, speed_of
from enface.phonetics.intervals import interval_columns
from enface.phonetics.sheet import oddness
from enface.phonetics.speakers import Speakers
from enface.phonetics.tokens import Token
from enface.phonetics.videos import ClipList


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


def test_the_aperture_of_an_ellipse():
    x = np.linspace(-20, 20, 41)[None]
    lengths = aperture_lengths(10 * np.sqrt(np.maximum(1 - (x / 12) ** 2, 0)), x)
    assert lengths["area"] == pytest.approx(np.pi * 12 * 5, rel=0.02)
    assert (lengths["opening"], lengths["aperture_width"]) == ([10], pytest.approx([24], abs=1))


def test_pixels_overrule_the_network_in_narrow_openings_only_and_lower_the_confidence():
    gap, darkness = np.zeros((13, 41)), np.full((13, 41), 0.5)
    darkness[10, 17:24] = darkness[10, :3] = 1.2  # a hole, and a shadow in the corner
    gap[11], gap[12] = 2, 8
    gaps, doubt = find_gaps(gap, darkness)
    assert (gaps[10] > 1).nonzero()[0].tolist() == list(range(17, 24))
    assert gaps[11, 20] < 1 < 8 == gaps[12, 20]
    trusted = trust(gaps[:, 20], doubt, np.ones(13))
    assert trusted[10] < 0.6 < trusted[0] == trusted[12] == 1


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
    intervals = [Token("a", 0.25, 0.5), Token("b", 0.3124, 0.3126)]
    table = interval_columns(opening_and_closing(240), intervals, [25, 50])
    for name, expected in {"mean": 5, "min": 0, "max": 10, "25": 5, "50": 10}.items():
        assert table[f"opening_{name}"] == pytest.approx([expected, 5], abs=0.05)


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


def test_eye_distances_go_by_speaker_and_what_is_ambiguous_is_refused(tmp_path):
    (table := tmp_path / "eyes.csv").write_text("Speaker;Eye distance\ns1;61,5\nS10;66\n")

    def speakers(*names, who=None, eyes=table):
        for name in names:
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text("a video")
        return Speakers(ClipList([tmp_path / name for name in names]), who, eyes)

    found = speakers("s1/a.mp4", "s10_b.mp4")
    assert (found.names, found.eye_distances) == (["s1", "S10"], [61.5, 66])
    with pytest.raises(enface.InputError, match="names no speaker"):
        speakers("s11_a.mp4")
    with pytest.raises(enface.InputError, match="could be of speaker s1 or s10"):
        speakers("s1/s10.mp4")
    (who := tmp_path / "who.csv").write_text("clip,speaker\ns10,s1\n")
    assert speakers("s1/s10.mp4", who=who).eye_distances == [61.5]
    with pytest.raises(enface.UsageError, match="millimetres"):
        speakers("s1/a.mp4", eyes="6.3")


def test_real_bilabials_close_and_rounded_vowels_are_narrow(data):
    table = enface.measure(data / "grid/s1/bbaf2n.mp4", timings=data / "grid/s1.tsv").table
    assert table["label"].tolist() == ["bin", "blue", "at", "f", "two", "now"]
    assert table["opening_min"][:2].max() < 1 < table["opening_min"][4]
    assert table["width_75"][[1, 4]].max() < table["width_75"][0] - 1


def test_shut_lips_read_shut_a_small_hole_reads_open_and_a_mirror_changes_little(
    data, ffmpeg, tmp_path
):
    shut, holed = (data / f"grid/others/{name}.mp4" for name in ("s4_prbc8s", "s26_lwwx5p"))
    ffmpeg("-i", shut, "-vf", "hflip", "-qp", 0, mirrored := tmp_path / "mirrored.mp4")
    one, other, rounded = (enface.measure(path).table for path in (shut, mirrored, holed))
    assert one["opening"][[10, 24, 70]].max() < 1 < rounded["opening"][23:26].min()
    assert np.sqrt(np.mean((one["opening"] - other["opening"]) ** 2)) < 0.4
    assert rounded["rounding"][23:29].min() > 0.6
    assert max(rounded["rounding"][30], *one["rounding"][[10, 70]]) < 0.3  # open, and wide but shut
    assert rounded["confidence"][28] < 0.7 or rounded["opening"][28] < 6  # a small, round hole


def test_the_pixels_correct_the_jaw_and_a_wide_opening(data):
    jaw = enface.measure(data / "grid/others/s5_lbax4n.mp4").table["jaw"]
    assert np.ptp(jaw) == pytest.approx(11, abs=1.7)  # the network alone gives 7
    opening = enface.measure(data / "grid/others/s26_swbm3n.mp4").table["opening"]
    assert opening[47] == pytest.approx(12, abs=1.7)  # and here 17


def test_the_chin_s_shift_is_found_to_a_fraction_of_a_row():
    shifts, rows = np.linspace(-5, 5, 21), np.arange(STRIP_SHAPE[0])[:, None]
    curve = 20 - 0.15 * (np.arange(STRIP_SHAPE[1]) - 5) ** 2
    strips = np.exp(-(((rows - curve - shifts[:, None, None]) / 2) ** 2))
    strips[3] = np.random.default_rng(0).normal(size=STRIP_SHAPE)
    found, matches = chin_shifts(strips)
    assert np.ptp(np.delete(found - shifts, 3)) < 0.2
    assert matches[3] < 0.3 < 0.9 < np.delete(matches, 3).min()


def test_z_scores_are_within_the_speaker_s_intervals_and_events_stay_in_millimetres(talk, tmp_path):
    with enface.Clip(talk) as clip:
        plain, scores = (
            enface.measure(clip, tmp_path / f"{z}.csv", normalise=z, events=True)
            for z in (False, True)
        )
        (times := tmp_path / "times.csv").write_text("start,end,label\n0.4,1.2,a\n")
        token = enface.measure(clip, timings=times, normalise=True, at="0").table
    opening, trusted = plain.table["opening"], plain.table["confidence"] >= 0.5
    mean, deviation = opening[trusted].mean(), opening[trusted].std(ddof=1)
    np.testing.assert_allclose(scores.table["opening"], (opening - mean) / deviation, atol=1e-5)
    np.testing.assert_allclose(
        scores.table["opening_speed"], plain.table["opening_speed"] / deviation, atol=1e-4
    )
    assert scores.files[1].read_text() == plain.files[1].read_text()
    inside = opening[10:31][trusted[10:31]]
    assert token["opening_0"] == pytest.approx((opening[10] - inside.mean()) / inside.std(ddof=1))


def test_rest_is_the_speaker_s_and_strangers_in_one_folder_are_told_apart(data, ffmpeg, tmp_path):
    for name in ("s25_bbwx8n", "s4_prbc8s"):
        shutil.copy(data / f"grid/others/{name}.mp4", tmp_path)
    trim = "trim=start_frame=28:end_frame=57,setpts=PTS-STARTPTS"
    ffmpeg("-i", tmp_path / "s25_bbwx8n.mp4", "-vf", trim, "-qp", 0, tmp_path / "s25_cut.mp4")
    table = enface.measure(tmp_path).table
    assert table["speaker"][[0, 75, -1]].tolist() == ["s25_bbwx8n", "s25_bbwx8n", "s4_prbc8s"]
    alone = enface.measure(tmp_path / "s25_cut.mp4").table
    assert set(alone["speaker"]) == {tmp_path.name}
    for cut, most in ((table["lower_lip"][75:104], 0.5), (alone["lower_lip"], 1.5)):
        assert abs(np.mean(cut - table["lower_lip"][28:57])) < most


def test_phonetic_labels_pass_formulas_do_not_and_the_sheet_and_figures_show_them(
    talk, tmp_path, caplog
):
    labels = ["@", "@U", "=n", "=A1", "@SUM(1)", "=1+1", "-2", "<i>$x^$"]
    rows = [f"talk,{k / 5},{k / 5 + 0.2},{label},w" for k, label in enumerate(labels)]
    (times := tmp_path / "times.csv").write_text(
        "\n".join(["clip,start,end,phone,word", *rows, "tlak,0,1,a,w"])
    )
    result = enface.measure(talk, tmp_path / "l.csv", timings=times, sheet=True, figures="svg")
    assert "not among the videos: tlak" in caplog.text
    table, sheet, trajectories, _ = (path.read_text("utf-8") for path in result.files)
    written = list(csv.DictReader(table.splitlines()))
    expected = [*labels[:3], *(f"'{label}" for label in labels[3:7]), labels[7]]
    assert [row["label"] for row in written] == expected
    assert [row["next"] for row in written] == [*expected[1:], ""]
    assert {row["word"] for row in written} == {"w"}
    assert (sheet.count("<section>"), "<i>" in sheet) == (8, False)
    assert "&lt;i&gt;$x^$<" in trajectories


def test_the_odd_token_and_the_doubtful_one_come_first():
    table = dict.fromkeys(["speaker", "label"], np.array(["a"] * 6)) | {
        "opening_min": np.array([0.1, 0.3, 6, 0.2, 0.1, 0.4]),
        "confidence": np.array([1, 1, 1, 1, 0.3, 1]),
    }
    odd = oddness(table | dict.fromkeys(["opening_max", "width_mean"], np.ones(6)))
    assert np.argsort(-odd)[:2].tolist() == [2, 4]


def test_annotations_are_never_replaced_and_a_stopped_run_leaves_nothing(talk, tmp_path):
    def stop(stage, *_):
        if stage == "videos":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        enface.measure(talk, output := tmp_path / "lips.csv", events=True, progress=stop)
    assert not list(tmp_path.iterdir())
    with enface.Clip(talk) as clip:
        for overwrite in (False, True):
            _, events = enface.measure(clip, output, events=True, overwrite=overwrite).files
    events.write_text(edited := events.read_text().replace("opening", "mine"))
    for overwrite in (False, True):
        with pytest.raises(enface.InputError, match=r"talk\.TextGrid: may hold your own"):
            enface.measure(talk, output, events=True, overwrite=overwrite)
    assert events.read_text() == edited


def test_a_video_in_pieces_is_measured_as_it_is_frame_by_frame(talk, ffmpeg, tmp_path, monkeypatch):
    monkeypatch.setattr("enface.media.pieces._LEAST_FRAMES", 6)
    ffmpeg("-i", talk, "-frames:v", 12, "-g", 6, "-an", video := tmp_path / "pieces.mp4")
    with enface.Clip(video, threads=1) as clip:
        motion, watched = clip.follow(), []
        assert clip._pieces
        motion.poses.confidence[7] = 0
        by_piece = measure_frames(clip, motion)[0].columns()
        by_frame = measure_frames(clip, motion, watch=lambda k, _: watched.append(k))[0].columns()
    assert np.flatnonzero(np.isfinite(by_piece["opening"])).tolist() == watched
    assert len(watched) == 11
    np.testing.assert_equal(by_piece, by_frame)
