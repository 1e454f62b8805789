"""Every command hears the track, and the channel, that has the speaker's voice."""

import csv

import numpy as np
import pytest
import scenes
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import wavfile

import enface
from enface.datasets.sounds import read_clip_sound
from enface.media.audio import Sound
from enface.media.downmix import mixed_down

FIRST_TRACKS = {
    "silence": ["-f", "lavfi", "-i", "anullsrc=r=16000:cl=mono"],
    "wind": ["-f", "lavfi", "-i", "anoisesrc=r=16000:a=0.5:color=brown:seed=1"],
}


def likeness(sound, reference):
    length = min(len(sound), len(reference))
    return abs(np.corrcoef(sound[:length], reference[:length])[0, 1])


@pytest.fixture(scope="module")
def voice(talks):
    return Sound(talks[0]).read_mono(16000)


@pytest.fixture(scope="module", params=["silence", "wind", "dub"])
def two_tracks(request, data, ffmpeg, talks, tmp_path_factory):
    """The speech is in the second track, and the first is flagged as the default."""
    dub = ["-i", data / "speech/test/1688-142285-0000.opus"]
    path = tmp_path_factory.mktemp("tracks") / "two.mkv"
    maps = ["-map", "0:v", "-map", "1:a", "-map", "0:a", "-t", 9, "-c:v", "copy", "-c:a", "flac"]
    flags = ["-disposition:a:0", "default", "-disposition:a:1", 0]
    ffmpeg("-i", talks[0], *FIRST_TRACKS.get(request.param, dub), *maps, *flags, path)
    return path


def test_each_task_hears_the_second_track_and_says_so(two_tracks, voice, tmp_path, caplog):
    caplog.set_level("INFO", "enface")
    with enface.Clip(two_tracks) as clip:
        found = enface.sync(clip)
        assert (found.verdict, found.audio_track) == ("match", 2)
        assert {turn.face for turn in enface.speakers(clip).turns} == {1}
        assert len([s for s in enface.segment(clip) if s.sync > 0.75]) == 3
        assert likeness(read_clip_sound(clip), voice) > 0.99
        (written,) = enface.frontalize(clip, tmp_path, outputs="mouth")
        assert likeness(scenes.read_sound(written.files["mouth"]), voice) > 0.9
        clean = enface.enhance(clip, tmp_path / "clean.mkv").path
        assert likeness(Sound(clean).read_mono(16000), voice) > 0.9
        assert caplog.text.count("using sound track 2 of 2") == 1
        assert enface.sync(clip, audio_track=1).verdict != "match"
        with pytest.raises(enface.InputError, match="it has 2 sound tracks"):
            enface.sync(clip, audio_track=3)


def test_a_sound_file_is_heard_by_its_track_with_speech(ffmpeg, talks, voice, tmp_path):
    maps = ["-map", "1:a", "-map", "0:a", "-t", 9, "-c:a", "flac"]
    ffmpeg("-i", talks[0], *FIRST_TRACKS["silence"], *maps, tmp_path / "memo.mka")
    clean = enface.enhance(tmp_path / "memo.mka", tmp_path / "clean.wav").path
    assert likeness(Sound(clean).read_mono(16000), voice) > 0.9


def test_a_corpus_names_the_track_and_obeys_the_option(cli, ffmpeg, talks, tmp_path):
    (raw := tmp_path / "raw").mkdir()
    maps = ["-map", "0:v", "-map", "1:a", "-map", "0:a", "-t", 3, "-c:v", "copy", "-c:a", "flac"]
    ffmpeg("-i", talks[0], *FIRST_TRACKS["silence"], *maps, raw / "a.mkv")
    for folder, option, is_loud in [("chosen", [], True), ("first", ["--audio-track", 1], False)]:
        cli("prepare", raw, "-o", tmp_path / folder, "--layout", "av-hubert", *option)
        assert wavfile.read(tmp_path / folder / "audio/a.wav")[1].any() == is_loud
    (row,) = csv.DictReader((tmp_path / "chosen/manifest.csv").read_text().splitlines())
    assert "sound track 2 of 2" in row["notice"]


@pytest.mark.parametrize(
    "graph",
    [
        "pan=stereo|c0=c0|c1=-1*c0",
        "asplit[l][r];[r]volume=if(lt(t\\,4.4)\\,1\\,-1):eval=frame[x];[l][x]join=2:stereo",
        "pan=5.1|LFE=c0",
        "pan=7.1|SL=c0|SR=-1*c0",
    ],
)
def test_no_downmix_loses_a_channels_speech(graph, ffmpeg, talks, voice, tmp_path):
    path = tmp_path / "a.mkv"
    ffmpeg("-i", talks[0], "-filter_complex", graph, "-c:v", "copy", "-c:a", "pcm_s24le", path)
    assert likeness(Sound(path).read_mono(16000)[:64000], voice) > 0.99
    assert likeness(Sound(path).read_mono(16000)[80000:], voice[80000:]) > 0.99


def test_a_channel_of_speech_is_not_buried_under_one_of_wind(ffmpeg, talks, voice, tmp_path):
    graph = "[0:a]volume=0.05[quiet];[1:a][quiet]join=2:stereo"
    coding = ["-t", 9, "-c:v", "copy", "-c:a", "pcm_s24le"]
    ffmpeg(
        "-i", talks[0], *FIRST_TRACKS["wind"], "-filter_complex", graph, *coding, tmp_path / "a.mkv"
    )
    assert likeness(read_clip_sound(tmp_path / "a.mkv"), voice) > 0.99


@given(st.lists(st.floats(-1, 1), min_size=2, max_size=8))
def test_copies_of_one_signal_add_up_whatever_their_signs(gains):
    gains, signal = np.array(gains, np.float32).round(2), scenes.sweeps(1.0)
    mix = np.hstack(list(mixed_down(np.split(gains[:, None] * signal, 4, axis=1))))[0]
    np.testing.assert_allclose(np.abs(mix), np.abs(gains).mean() * np.abs(signal), atol=1e-5)


def test_a_short_sound_is_decoded_once_and_reads_as_a_long_one_does(ffmpeg, tmp_path, monkeypatch):
    with_gap = ["-af", "asetpts='PTS+gte(T,0.5)*0.2/TB'", "-ac", 2, "-c:a", "flac"]
    ffmpeg("-f", "lavfi", "-i", "anoisesrc=d=1:seed=1", *with_gap, path := tmp_path / "a.mka")

    def readings(sound):
        return [sound.read_mono(8000, start=0.3), np.hstack(list(sound.blocks()))]

    short = Sound(path)
    next(short.blocks())[:] = 0  # a reader's changes must not reach the next one
    monkeypatch.setattr("enface.media.audio._SHORT_SECONDS", 0)
    expected = readings(Sound(path))
    path.unlink()
    for found, wanted in zip(readings(short), expected, strict=True):
        np.testing.assert_array_equal(found, wanted)
