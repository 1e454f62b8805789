import shutil

import cv2
import numpy as np
import pytest
import scenes
from scipy.stats import ttest_1samp
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import LeaveOneOut, cross_val_predict

import enface
from enface.evaluation.frontal import probes
from enface.evaluation.frontal.paired import paired_difference
from enface.evaluation.frontal.probed_clips import open_clips
from enface.evaluation.frontal.usefulness import format_table


def test_leaving_each_clip_out_is_as_fitting_without_it():
    rng = np.random.default_rng(0)
    truth = np.arange(30) % 3
    features = rng.normal(size=(30, 8)) + np.eye(8)[truth]
    features /= np.linalg.norm(features, axis=1, keepdims=True)
    model = KernelRidge(alpha=0.1, kernel="rbf", gamma=0.5)
    scores = cross_val_predict(model, features, np.eye(3)[truth], cv=LeaveOneOut())
    right = probes.words_right(features, truth.astype(str))
    assert right.tolist() == (scores.argmax(axis=1) == truth).tolist()
    assert 0.3 < right.mean() < 1


def test_the_interval_is_the_paired_t_test_s_and_counts_a_person_once():
    differences = np.random.default_rng(0).normal(0.2, 1, 20)
    expected = ttest_1samp(differences, 0).confidence_interval()
    assert paired_difference(differences, np.arange(20))[1:] == pytest.approx(expected)
    copies = paired_difference(differences.repeat(10), np.arange(20).repeat(10))
    assert copies[1:] == pytest.approx(expected)
    verdicts = [paired_difference(differences + gain, np.arange(20)).verdict for gain in (-1, 0, 1)]
    assert verdicts == ["worse", "within noise", "better"]
    assert paired_difference(differences + 9, np.arange(20) % 5).verdict == "too few people"


def test_real_views_hold_the_sound_and_reversed_ones_do_not(data, tmp_path):
    for path in sorted((data / "grid/s1").glob("*.mp4"))[::125]:
        clips, crops = (tmp_path / top / path.stem for top in ("clips", "crops"))
        for folder in (clips, crops):
            folder.mkdir(parents=True)
        with enface.Clip(shutil.copy(path, clips)) as clip:
            np.savez(crops / path.stem, data=np.array(list(clip.mouths(clip.follow())))[::-1])
    rows = enface.evaluate_views(tmp_path / "clips", crops=tmp_path / "crops")
    usual, ours, _, backwards = (row for row in rows if row["yaw"] == "all")
    sound = "r with the sound"
    assert min(usual[sound], ours[sound]) > backwards[sound] + 0.15
    assert backwards[f"{sound} difference"] == pytest.approx(backwards[sound] - usual[sound])
    assert (usual[f"{sound} verdict"], backwards[f"{sound} verdict"]) == ("baseline", "worse")
    assert f"{backwards[f'{sound} low']:+.3f} to " in format_table(rows)
    with pytest.raises(enface.UsageError, match="must be one of usual crop"):
        enface.evaluate_views(tmp_path / "clips", baseline="nothing")


def test_a_corpus_is_probed_with_its_source_videos_and_without(data, tmp_path):
    """Each video has a larger face beside the speaker's, and speech that starts late."""
    (raw := tmp_path / "raw").mkdir()
    paths = [data / f"grid/{name}.mp4" for name in ("s1/bbaf2n", "others/s2_swwp2s")]
    for path, other in (paths, paths[::-1]):
        own, larger = (scenes.read_frames(video)[0] for video in (path, other))
        small = np.zeros_like(own[:, :, :270])
        small[:, :216] = [cv2.resize(frame, (270, 216)) for frame in own]
        sound = enface.Video(path).sounds()[0].read_mono(scenes.RATE)
        scenes.write_clip(raw / path.name, np.concatenate([larger[::-1], small], axis=2), sound)
    enface.prepare(raw, corpus := tmp_path / "corpus", segment=True, min_sync=0, workers=1)
    clips = open_clips(corpus)
    views = clips.read(clips.examples[0]).views
    assert len(views["enface"]) == len(views["corpus"]) < 70
    assert np.abs(views["enface"] - views["corpus"].astype(float)).mean() < 6
    shutil.rmtree(raw)
    (row,) = enface.evaluate_views(corpus)
    assert (row["views"], row["clips"]) == ("corpus", 2)
