"""Two people who talk alone and then at once."""

import itertools
import logging

import numpy as np
import pytest
from rapidfuzz.fuzz import ratio
from scipy.io import wavfile

import enface
from enface.core.tables import read_table
from enface.enhancement.mask import adaptation
from enface.evaluation.enhancement.metrics import si_sdr
from enface.media.audio import Sound

RATE, BOTH = 16000, slice(30 * 16000, None)


@pytest.fixture(scope="module")
def interview(data, ffmpeg, tmp_path_factory):
    """Five sentences of each alone, and one at once. Gives the clip, and the two voices."""
    folder, voices = tmp_path_factory.mktemp("interview"), np.zeros((2, 11, 3 * RATE), np.float32)
    for side, name in enumerate(("s4", "s26")):
        paths = sorted(data.glob(f"grid/others/{name}_*"))[:6]
        for place, path in zip([*range(5 * side, 5 * side + 5), 10], paths, strict=True):
            own = Sound(path).read_mono(RATE, length=3 * RATE)
            voices[side, place] = 0.04 * own / own.std()
        held = f"concat=n=6,loop=375:1:{375 * (1 - side) + 1},setpts=N/25/TB"
        inputs = [word for path in paths for word in ("-i", path)]
        ffmpeg(
            *inputs, "-lavfi", held, "-an", "-r", 25, "-preset", "ultrafast", folder / f"{side}.mp4"
        )
    both = ["-lavfi", "hstack", "-preset", "ultrafast", folder / "both.mp4"]
    ffmpeg("-i", folder / "0.mp4", "-i", folder / "1.mp4", *both)
    wavfile.write(folder / "both.wav", RATE, voices.sum(axis=0).ravel())
    with enface.Clip(folder / "both.mp4", audio=folder / "both.wav") as clip:
        yield clip, voices.reshape(2, -1)


@pytest.fixture
def briefly(monkeypatch, caplog):
    monkeypatch.setattr(adaptation, "_MOST_STEPS", 40)
    monkeypatch.setattr("enface.enhancement.enrolment._WORTH_SECONDS", 0.5)
    caplog.set_level(logging.INFO, "enface")


def test_both_speakers_of_an_overlap_are_found(interview):
    turns = enface.speakers(interview[0]).turns
    assert [{t.face for t in turns if t.start < at < t.end} for at in (1.3, 16.3, 31.3)] == [
        {1},
        {2},
        {1, 2},
    ]


def test_the_voices_are_learned_and_each_gets_its_own_track(interview, briefly, caplog, tmp_path):
    clip, voices = interview
    enface.enhance(clip, tmp_path, face="all")
    assert "learned the voices (face 1, face 2)" in caplog.text
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "face-1.wav",
        "face-2.wav",
        "rest.wav",
    ]
    for face, own in enumerate(voices, 1):
        found = Sound(tmp_path / f"face-{face}.wav").read_mono(RATE, length=len(own))
        assert si_sdr(found[BOTH], own[BOTH]) > 6
        assert si_sdr(found[: BOTH.start], own[: BOTH.start]) > 20


def test_weights_that_do_not_win_are_dropped(interview, briefly, caplog, monkeypatch, tmp_path):
    monkeypatch.setattr(adaptation, "_MOST_STEPS", 4)
    monkeypatch.setattr(adaptation, "_LEARNING_RATE", 0.05)
    monkeypatch.setattr(enface.Clip, "_once", lambda clip, key, compute: compute())  # learn anew
    tuned, plain = (
        enface.enhance(
            interview[0], tmp_path / f"{learn}.wav", face=1, learn=learn
        ).path.read_bytes()
        for learn in (True, False)
    )
    assert "did not help" in caplog.text
    assert tuned == plain


def test_each_person_s_words_are_theirs_in_the_overlap_too(
    data, interview, briefly, caplog, tmp_path
):
    clip, rows = interview[0], read_table(data / "grid/others.tsv", ["file", "transcript"])
    enface.enhance(clip, tmp_path / "first.wav", face=1)
    options = {"transcribe": True, "whisper": "base", "language": "en", "names": "1=Ana"}
    result = enface.speakers(clip, tmp_path, **options)
    assert caplog.text.count("learned the voices") <= 1  # once for all tasks on the clip

    def letters(words):
        return "".join(filter(str.isalpha, " ".join(words).lower()))

    said = {
        speaker: sorted((r["file"], r["transcript"]) for r in rows if f"{name}_" in r["file"])[:6]
        for speaker, name in (("Ana", "s4"), ("face 2", "s26"))
    }
    for speaker, other in itertools.permutations(said):
        for sentences, start, end in ((slice(5), 0, 30), (slice(5, 6), 30, 33)):
            heard = letters(w.text for w in result.words[speaker] if start < w.start < end)
            own, rivals = (
                letters(text for _, text in said[k][sentences]) for k in (speaker, other)
            )
            assert ratio(heard, own) > ratio(heard, rivals) + 10
            # Whisper `base` mishears GRID's letters in a briefly separated voice.
            assert start == 30 or ratio(heard, own) > 55
    assert (tmp_path / "speakers.csv").read_text().startswith("start,end,face,text,speaker\n")
    assert "<v face 2>" in (tmp_path / "speakers.vtt").read_text()
    subtitles = (tmp_path / "speakers.srt").read_text()
    assert ("Ana: " in subtitles, "face 2" in subtitles) == (True, False)


def test_a_voice_is_off_screen_only_if_the_lips_in_view_deny_it(data, ffmpeg, tmp_path):
    path = data / "grid/s1/bbaf2n.mp4"
    ffmpeg(
        "-i", path, "-vf", "loop=75:1:1,setpts=N/25/TB", "-t", 3, "-r", 25, tmp_path / "still.mp4"
    )
    ffmpeg("-i", path, "-vf", "scale=90:72", tmp_path / "tiny.mp4")
    still, tiny = (enface.speakers(tmp_path / f"{name}.mp4").turns for name in ("still", "tiny"))
    assert [(turn.face, turn.is_unsure) for turn in still] == [(None, False)]
    assert [(turn.face, turn.is_unsure) for turn in tiny] == [(None, True)]
