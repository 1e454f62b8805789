"""What the shipped model does for people that it never trained on."""

from dataclasses import fields, replace
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
import scenes
from scipy.io import wavfile
from scipy.signal import resample_poly

import enface
from enface.enhancement import enhance_samples
from enface.evaluation.enhancement.metrics import si_sdr
from enface.evaluation.enhancement.scenes import mix
from enface.face.landmarks.indices import MOUTH
from enface.media.audio import Sound

RATE, LENGTH = 16000, 48000


@pytest.fixture(scope="module")
def clips(data):
    def clip(name):
        path = data / "grid/others" / f"{name}.mp4"
        return SimpleNamespace(
            path=path, sound=Sound(path).read_mono(RATE, length=LENGTH), track=enface.track(path)
        )

    return clip("s4_bwif7n"), clip("s2_swwp2s")


@pytest.fixture(scope="module")
def sounds(data):
    return cache(lambda name: Sound(data / name).read_mono(RATE)[RATE:][: 2 * LENGTH])


def clean(samples, track, **options):
    return enhance_samples(samples, rate=RATE, track=track, **options)


def kept_decibels(after, before):
    return 10 * np.log10(np.sum(after**2) / np.sum(before**2))


def test_noise_goes_whatever_the_picture_shows(clips, sounds):
    woman, man = clips
    noisy, target = mix(woman.sound, sounds("noise/test/blanket_train.opus")[:LENGTH], 0)
    late = replace(woman.track, time=woman.track.time + 0.6)
    for track in (woman.track, None, man.track, late):
        assert si_sdr(clean(noisy, track), target) > 6
        assert si_sdr(clean(woman.sound, track), woman.sound) > 20


@pytest.mark.parametrize("still", [slice(0, 38), slice(35, 75)])
def test_words_behind_lips_that_seem_still_are_kept(clips, still):
    """As behind a cover that goes unnoticed, where the network invents a resting mouth."""
    for clip in clips:
        landmarks = clip.track.landmarks.copy()
        landmarks[still] = landmarks[-1]
        track = replace(clip.track, landmarks=landmarks)
        assert si_sdr(clean(clip.sound, track), clip.sound) > 20


def test_a_sentence_behind_a_cover_is_kept_when_only_the_seen_person_is_wanted(clips):
    for clip in clips:
        mouth = clip.track.image_landmarks[:, MOUTH, :2].mean(axis=(0, 1))
        frames = scenes.covered([*scenes.read_frames(clip.path)[0]] * 3, mouth, range(75, 225))
        track = enface.frontalize_frames(frames, views="mouth").track
        sound = np.tile(clip.sound, 3)
        assert si_sdr(clean(sound, track, only_seen=True), sound) > 20


@pytest.mark.parametrize("name", ["s26_bgbsza", "s26_srizza"])
def test_a_hummed_consonant_is_no_second_voice(name, data):
    path = data / "grid/others" / f"{name}.mp4"
    sound = Sound(path).read_mono(RATE, length=LENGTH)
    assert si_sdr(clean(sound, enface.track(path)), sound) > 25


def test_the_video_chooses_between_two_voices(clips, ffmpeg, tmp_path):
    both, first = mix(clips[0].sound, clips[1].sound, 0)
    wavfile.write(tmp_path / "both.wav", RATE, both)
    ffmpeg(
        "-i", clips[0].path, "-i", clips[1].path, "-lavfi", "hstack", "-an", tmp_path / "two.mp4"
    )
    for face, target in [("left", first), ("right", both - first)]:
        output = tmp_path / f"{face}.wav"
        enface.enhance(tmp_path / "two.mp4", output, audio=tmp_path / "both.wav", face=face)
        assert si_sdr(wavfile.read(output)[1], target) > 4


@pytest.mark.parametrize("seconds", [-0.12, 0.12])
def test_a_picture_some_frames_off_still_chooses_its_voice(clips, seconds):
    both, first = mix(clips[0].sound, clips[1].sound, 0)
    for clip, target in zip(clips, (first, both - first), strict=True):
        track = replace(clip.track, time=clip.track.time + seconds)
        assert si_sdr(clean(both, track), target) > 4


def test_an_interviewer_is_kept_unless_only_the_seen_person_is_wanted(clips, sounds):
    woman, _ = clips
    question = sounds("speech/test/1688-142285-0000.opus")
    frames = np.r_[np.arange(75), np.resize([70, 71, 72, 73, 74, 73, 72, 71], 150)]  # she listens
    columns = [field.name for field in fields(woman.track) if field.name != "identity"]
    track = replace(woman.track, **{name: getattr(woman.track, name)[frames] for name in columns})
    track = replace(track, time=np.arange(225) / 25)
    sound, alone = np.r_[woman.sound, question], slice(LENGTH + RATE, None)
    assert si_sdr(clean(sound, track)[alone], sound[alone]) > 15
    only = clean(sound, track, only_seen=True)
    assert kept_decibels(only[alone], sound[alone]) < -15
    assert si_sdr(only[:LENGTH], woman.sound) > 15
    away = replace(track, confidence=1.0 * (track.time < 3))
    assert kept_decibels(clean(sound, away, only_seen=True)[alone], sound[alone]) < -8  # by voice


def test_a_wide_band_recording_keeps_its_top_and_its_stereo_image(data):
    (original, *_) = sorted((data / "grid/original").iterdir())
    voice = resample_poly(Sound(original).read_mono(44100), 160, 147)
    left, right = enhance_samples([voice, -0.5 * voice], rate=48000)
    top = np.fft.rfftfreq(len(voice), 1 / 48000) > 8000
    assert kept_decibels(*(abs(np.fft.rfft(x))[top] for x in (left, voice))) > -1.5
    assert np.allclose(right, -0.5 * left, atol=1e-5)


def test_a_long_loud_recording_has_no_seams_and_does_not_clip(clips, tmp_path):
    voice = np.tile(clips[0].sound, 14)[RATE:]  # a word lies across the 30 s mark
    voice = np.clip(1.3 * voice / abs(voice).max(), -1, 1)
    wavfile.write(tmp_path / "in.wav", RATE, voice)
    result = wavfile.read(enface.enhance(tmp_path / "in.wav", tmp_path / "out.wav"))[1] / 32768
    assert abs(result).max() < 0.995
    assert si_sdr(result[29 * RATE : 31 * RATE], voice[29 * RATE : 31 * RATE]) > 25


@pytest.mark.parametrize("model", ["a-vae", "av-cvae", "res-av-cvae"])
def test_the_papers_models_remove_steady_noise(model, data, sounds, tmp_path):
    video = data / "grid/s1/bbaf2n.mp4"
    noise = sounds("noise/test/commands_exercise_bike.opus")[:LENGTH]
    noisy, target = mix(Sound(video).read_mono(RATE, length=LENGTH), noise, 0)
    wavfile.write(tmp_path / "noisy.wav", RATE, noisy)
    enface.enhance(video, tmp_path / "out.wav", audio=tmp_path / "noisy.wav", model=model)
    assert si_sdr(wavfile.read(tmp_path / "out.wav")[1], target) > 6
