"""Copies of a recording are held, and other takes of the same person are not."""

import csv
import os
import shutil

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d
from scipy.signal import find_peaks

import enface
from enface.corpus.people.copies import _peaks, are_copies
from enface.corpus.people.descriptors import traits_of
from enface.corpus.people.fingerprints import Fingerprint
from enface.corpus.store.opening import open_store
from enface.timeline.embedding import same_voice_log_odds


def test_copies_are_held_or_named_and_a_voice_is_kept(data, ffmpeg, inline, tmp_path, caplog):
    raw, root = tmp_path / "raw", tmp_path / "out"
    (raw / "test").mkdir(parents=True)
    original = shutil.copy(data / "grid/s1/bbaf2n.mp4", raw / "take.mp4")
    shutil.copy(data / "grid/s1/bbaf3s.mp4", raw / "the next take.mp4")
    changes = ["-ss", 0.5, "-vf", "crop=280:260,fps=30", "-crf", 30, "-b:a", "32k", "-ar", 44100]
    ffmpeg("-i", original, *changes, raw / "take copy.mkv")

    def run(**options):
        result = enface.prepare(raw, root, outputs="pose", **options)
        rows = csv.DictReader(result.manifest.read_text().splitlines())
        return {
            row["clip"]: (row["code"], row["duplicate_of"]) for row in rows if row["duplicate_of"]
        }

    assert run() == {"take copy": ("duplicate", "take")}
    assert not (root / "take copy").exists()
    ffmpeg("-i", original, "-an", "-ss", 0.4, "-t", 2, raw / "a silent one.mp4")
    os.utime(original)  # so it is redone, and still the first
    both = {"take copy": ("duplicate", "take"), "a silent one": ("duplicate", "take")}
    assert run() == both

    (table := tmp_path / "splits.csv").write_text("clip,split\ntake,train\ntake copy,test\n")
    assert run(transcripts=table) == both | {"take copy": ("", "take")}
    assert "duplicate_of names: take copy (test) and take (train)" in caplog.text
    (root / "corrections.csv").write_text("clip,keep\ntake,no\na silent one,yes\n")
    assert run() == both | {"a silent one": ("", "take")}

    with open_store(root) as store:
        own, same, silent = (
            traits_of(store, name, 1)
            for name in (b"take.mp4", b"the next take.mp4", b"a silent one.mp4")
        )
    assert (same_voice_log_odds(own.voice, same.voice) > 2, silent.voice) == (True, None)
    assert own.voice.seconds == pytest.approx(1.2, abs=0.4)


@pytest.mark.parametrize(
    ("frames", "yaw", "is_copy"),
    [
        (slice(100, 200), 0, True),
        (slice(100, 200), 30, False),  # another camera
        (slice(100, 130), 0, False),  # too short to tell
        (slice(300, 600), 0, True),  # long speech, cut elsewhere
        (slice(450, 600), 0, False),  # the next clip, with a second in common
    ],
)
def test_what_counts_as_a_copy(frames, yaw, is_copy):
    signal = gaussian_filter1d(np.random.default_rng(0).normal(size=(600, 8)), 1, axis=0)
    one = Fingerprint(signal[:500], signal[:500], np.zeros((500, 2)))
    other = Fingerprint(signal[frames], signal[frames], np.full((600, 2), yaw)[frames])
    assert are_copies(one, other, frames.start + 1) == is_copy


def test_word_clips_are_copies_under_any_word_if_they_start_together(
    data, ffmpeg, inline, tmp_path, caplog
):
    raw = tmp_path / "raw"
    for name, start in (("BLUE/train/a", 0.8), ("RED/test/b", 0.8), ("AT/val/c", 0.96)):
        (raw / name).parent.mkdir(parents=True)
        ffmpeg("-i", data / "grid/s1/bbaf2n.mp4", "-ss", start, "-t", 1.16, raw / f"{name}.mp4")
    result = enface.prepare(raw, tmp_path / "out", layout="lrw")
    rows = list(csv.DictReader(result.manifest.read_text().splitlines()))
    assert [row["duplicate_of"] for row in rows] == ["", "", "BLUE/train/a"]
    assert "RED/test/b (test) and BLUE/train/a (train)" in caplog.text
    assert {row["speaker"] for row in rows} == {"AT/c/face-1"}


def test_the_peaks_are_those_that_scipy_finds():
    for length in (0, 2, 30, 500):
        power = np.random.default_rng(length).random(length)
        assert _peaks(power).tolist() == find_peaks(power, distance=12)[0].tolist()
