"""`sync -o` ends in a file that is in step throughout."""

import numpy as np
import pytest
import scenes
from scipy.io import wavfile
from scipy.signal import resample_poly

import enface
from enface.media.audio import Sound

RATE = scenes.RATE


@pytest.fixture(scope="module")
def lecture(data, ffmpeg, tmp_path_factory):
    """Eight sentences, tracked once."""
    path = tmp_path_factory.mktemp("lecture") / "lecture.mkv"
    inputs = [
        w for clip in sorted((data / "grid/s1").glob("*.mp4"))[5:800:100] for w in ("-i", clip)
    ]
    ffmpeg(
        *inputs,
        "-filter_complex",
        "concat=n=8:v=1:a=1",
        "-c:a",
        "flac",
        "-preset",
        "ultrafast",
        path,
    )
    with enface.Clip(path) as clip:
        yield clip


def silence(seconds):
    return np.zeros(round(seconds * RATE), np.float32)


def slower(sound, percent):
    return resample_poly(sound, 100 + percent, 100)


FAULTS = {
    "slow by 1%": ("drifts", lambda x: slower(x, 1)),
    "slow by 4%": ("drifts", lambda x: slower(x, 4)),
    "fast by 4%": ("drifts", lambda x: slower(x, -4)),
    "2 s late": ("steady", lambda x: np.r_[silence(2), x]),
    "100 s late": ("steady", lambda x: np.r_[silence(100), x]),
    "a gap": ("jumps", lambda x: np.r_[x[: 12 * RATE], silence(1.5), x[12 * RATE :]]),
    "a loss": ("jumps", lambda x: np.r_[x[: 12 * RATE - 4000], x[12 * RATE + 2000 :]]),
    "all": (
        "jumps",
        lambda x: slower(np.r_[silence(3), x[: 9 * RATE], silence(0.4), x[9 * RATE :]], 2),
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_every_sentence_comes_back_within_40_ms(fault, lecture, tmp_path):
    course, spoil = FAULTS[fault]
    original = lecture._sound.read_mono(RATE)
    wavfile.write(tmp_path / "bad.wav", RATE, spoil(original).astype(np.float32))
    found = enface.sync(lecture, tmp_path / "fixed.mkv", audio=tmp_path / "bad.wav")
    assert (found.verdict, found.course) == ("match", course)
    fixed = Sound(tmp_path / "fixed.mkv").read_mono(RATE)
    for start in range(0, 24 * RATE, 3 * RATE):
        envelopes = (np.abs(sound[start : start + 3 * RATE]) for sound in (fixed, original))
        assert abs(scenes.lag_seconds(*envelopes)) < 0.04
    again = enface.sync(lecture, audio=tmp_path / "fixed.mkv")
    assert (again.course, again.offset) == ("steady", pytest.approx(0, abs=0.02))


def test_a_drifting_recording_is_segmented_with_its_sound_in_step(lecture, tmp_path):
    original = lecture._sound.read_mono(RATE)
    wavfile.write(tmp_path / "bad.wav", RATE, slower(original, -4).astype(np.float32))
    segments = enface.segment(lecture._using(lecture.settings, audio=tmp_path / "bad.wav"))
    assert [(s.cause, s.sync > 0.75) for s in segments] == [(None, True)] * 8
    for segment in segments:
        length = round((segment.end - segment.start) * RATE)
        own = segment.sound(Sound(tmp_path / "bad.wav")).read_mono(RATE, length=length)
        wanted = original[round(segment.start * RATE) :][:length]
        assert abs(scenes.lag_seconds(np.abs(own), np.abs(wanted))) < 0.04


def test_the_evidence_does_not_depend_on_the_offset(lecture, tmp_path):
    evidence = []
    for late in (0, 0.3, 1):
        wavfile.write(
            path := tmp_path / f"{late}.wav",
            RATE,
            np.r_[silence(late), lecture._sound.read_mono(RATE)],
        )
        evidence.append(enface.sync(lecture, audio=path).evidence)
    assert np.ptp(evidence) < 1


def test_tracks_that_agreed_still_agree_and_one_in_sync_stays_so(data, ffmpeg, talks, tmp_path):
    dub = data / "speech/test/1688-142285-0000.opus"
    graph = "[0:a]adelay=400[a];[0:a]adelay=400,volume=0.5[b];[1:a]adelay=400[dub]"
    maps = [w for name in ("0:v", "[a]", "[b]", "[dub]", "0:a") for w in ("-map", name)]
    late, coding = tmp_path / "late.mkv", ["-c:v", "copy", "-c:a", "flac"]
    ffmpeg("-i", talks[0], "-i", dub, "-filter_complex", graph, *maps, *coding, late)
    enface.sync(late, fixed := tmp_path / "fixed.mkv")
    tracks = [Sound(fixed, track).read_mono(RATE) for track in (1, 2, 3, 4)]
    own, other = (Sound(path).read_mono(RATE) for path in (talks[0], dub))
    lags = list(map(scenes.lag_seconds, tracks, (own, own, other, own)))
    assert lags == pytest.approx([0] * 4, abs=0.03)
    assert np.ptp(lags) < 0.005


def test_a_given_offset_is_obeyed_and_checked_against_the_lips(cli, talks, tmp_path):
    result = cli("sync", talks[0], "-o", fixed := tmp_path / "a.mkv", "--offset", -0.5)
    assert "the lips put the offset at" in result.stderr
    moved, original = (Sound(path).read_mono(RATE) for path in (fixed, talks[0]))
    assert scenes.lag_seconds(moved, original) == pytest.approx(0.5, abs=0.001)
    assert "--offset needs an -o" in cli("sync", talks[0], "--offset", 1).stderr


@pytest.mark.parametrize("seed", range(3))
def test_a_short_clip_that_jumps_is_mended_or_refused_and_a_late_one_is_mended(
    seed, data, ffmpeg, tmp_path
):
    clips = sorted((data / "grid/s1").glob("*.mp4"))[seed::500]
    joined = ["-filter_complex", "concat=n=2:v=1:a=1", "-c:a", "flac", "-preset", "ultrafast"]
    ffmpeg("-i", clips[0], "-i", clips[1], *joined, video := tmp_path / "two.mkv")
    with enface.Clip(video) as clip:
        sound = clip._sound.read_mono(RATE)
        sound += np.random.default_rng(seed).normal(0, sound.std() / 10**0.5, len(sound))
        wavfile.write(late := tmp_path / "late.wav", RATE, np.r_[silence(0.4), sound])
        found = enface.sync(clip, tmp_path / "late.mkv", audio=late)
        assert (found.course, found.offset) == ("steady", pytest.approx(0.4, abs=0.04))
        halves = np.r_[sound[: 3 * RATE], silence(0.4), sound[3 * RATE :]]
        wavfile.write(jumps := tmp_path / "jumps.wav", RATE, halves)
        found = enface.sync(clip, audio=jumps)
        assert found.course in ("jumps", "unsure")
        assert [part.offset for part in found.stretches] == pytest.approx([0, 0.4], abs=0.06)
        if found.course == "unsure":
            with pytest.raises(enface.InputError, match="no one offset"):
                enface.sync(clip, tmp_path / "jumps.mkv", audio=jumps)


def test_speech_that_a_correction_throws_away_is_reported(lecture, tmp_path, caplog):
    first, second = np.array_split(lecture._sound.read_mono(RATE), 2)
    wavfile.write(swapped := tmp_path / "swapped.wav", RATE, np.r_[second, first])
    enface.sync(lecture, tmp_path / "fixed.mkv", audio=swapped)
    (record,) = (record for record in caplog.records if "is cut" in record.message)
    _, start, end = record.args
    assert end - start == pytest.approx(10.5, abs=1.5)
