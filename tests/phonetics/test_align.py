import csv
import shutil
from pathlib import Path

import numpy as np
import parselmouth
import pytest
from parselmouth.praat import call

import enface
from enface.datasets.sounds import read_clip_sound
from enface.media.retiming import Piece, Retiming
from enface.phonetics.aligner import Aligner
from enface.phonetics.frames import LipFrames
from enface.phonetics.intervals import interval_columns
from enface.phonetics.offsets import on_sound_clock
from enface.phonetics.tokens import Token, read_tokens
from enface.phonetics.transcripts import read_transcript
from enface.phonetics.videos import ClipList

SENTENCE = "bin blue at f two now"


@pytest.fixture(scope="module")
def aligner():
    return Aligner()


@pytest.fixture
def transcript(aligner, tmp_path):
    def read(text, encoding="utf-8", aligner=aligner):
        (path := tmp_path / "a.txt").write_text(text, encoding)
        return read_transcript(path, aligner.knows)

    return read


@pytest.fixture(scope="module")
def sound(data):
    return read_clip_sound(data / "grid/s1/bbaf2n.mp4")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_transcript_is_read_as_it_was_typed(transcript, encoding):
    found = transcript("The caf\u00e9\u2019s 4 \u2013 [laughs] WELL-known\r\ncats.\r\n", encoding)
    assert found.readings == [
        [("the",)], [("caf\u00e9's",)], [("four",)], [("well", "known")], [("cats",)],
    ]  # fmt: skip
    assert transcript("Text:  HELLO {LG}\nConf:  4\n").readings == [[("hello",)]]
    assert transcript("A: (breath) ((coughs))\nSpeaker 2: hello").readings == [[("hello",)]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("say blicket and wugz to the blicket", "lacks blicket, wugz; .* in `dictionary`$"),
        ("Guten Abend, meine Damen und Herren", "only English.*Montreal Forced Aligner"),
        ("\u4f60\u597d", "only English"),
        (" ... [noise]\n", "has no words"),
        ("0 23750 sil\n23750 29500 bin\n", "has times"),
    ],
)
def test_what_cannot_be_aligned_is_refused_with_its_cause(transcript, text, cause):
    with pytest.raises(enface.InputError, match=cause):
        transcript(text)


def test_a_dictionary_adds_words_and_its_mistakes_are_named(transcript, tmp_path):
    (words := tmp_path / "words.dict").write_text("# mine\nBLICKET\t0.9\tB L IH1 K AH0 T\n")
    assert transcript("blicket's", aligner=Aligner(words)).readings == [[("blicket's",)]]
    words.write_text("\nblicket b l \u026a k\n", "utf-8")
    with pytest.raises(enface.InputError, match=r"line 2: .* no phone of ARPAbet"):
        Aligner(words)


def test_noise_fits_no_transcript(aligner, transcript):
    noise = np.random.default_rng(0).normal(size=8000)
    with pytest.raises(enface.InputError, match="does not fit the sound"):
        aligner.align(transcript("these words take far longer than half a second"), noise)


def test_words_lie_where_grid_has_them_and_the_sound_chooses_a_reading(
    aligner, transcript, sound, data
):
    found = aligner.align(transcript("Bin blue @ F 2:00 now."), sound)  # or "two o'clock"
    assert [word.label for word in found.words] == SENTENCE.split()
    with (data / "grid/s1.tsv").open() as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t") if row["clip"] == "bbaf2n"]
    starts = [float(row["start_s"]) for row in rows]
    assert [word.start for word in found.words] == pytest.approx(starts, abs=0.05)
    for wrong in ("place green with q seven soon", "bin blue"):
        with pytest.raises(enface.InputError, match=r"does not fit the sound from \d"):
            aligner.align(transcript(wrong), sound)
    assert aligner.align(transcript(SENTENCE), sound).phones == found.phones


def test_a_long_recording_loses_only_the_words_that_do_not_fit(aligner, transcript, sound, caplog):
    sentences = [SENTENCE] * 16
    sentences[9] = "bin place green seven two now"
    found = aligner.align(transcript(" ".join(sentences)), np.tile(sound[12800:36800], 16))
    ends = [word.end for word in found.words if word.label == "f"]
    assert ends == pytest.approx([0.83 + 1.5 * k for k in range(16) if k != 9], abs=0.04)
    assert "place" not in {word.label for word in found.words}
    assert "so those words are left out" in caplog.text


def test_the_command_writes_phones_and_textgrids_but_never_over_a_user_s(cli, data, tmp_path):
    (clips := tmp_path / "clips").mkdir()
    for name in ("a", "b"):
        shutil.copy(data / "grid/s1/bbaf2n.mp4", clips / f"{name}.mp4")
    (clips / "a.lab").write_text(SENTENCE)
    result = cli("measure", "clips", "--align", "--events", "-o", "phones.csv", cwd=tmp_path)
    assert result.returncode == 1
    assert "has no b.txt or b.lab" in result.stderr
    with (tmp_path / "phones.csv").open() as table:
        rows = list(csv.DictReader(table))
    assert [row["label"] for row in rows if row["word"] == "blue"] == ["B", "L", "UW"]
    assert all(float(row["opening_min"]) < 1 for row in rows if row["label"] == "B")
    grid = parselmouth.read(str(path := tmp_path / "phones/a.TextGrid"))
    assert [call(grid, "Get tier name", k) for k in (1, 2, 3)] == ["words", "phones", "closure"]
    again = read_tokens(ClipList(clips / "a.mp4"), path, "phones", None)[0]
    assert [(t.word, t.start) for t in again] == [(r["word"], float(r["start"])) for r in rows]
    call(grid, "Save as text file", str(path))
    with pytest.raises(enface.InputError, match="may hold your own annotations"):
        enface.measure(clips, tmp_path / "phones.csv", align=True, overwrite=True)


def test_late_sound_is_allowed_for_and_told(data, ffmpeg, tmp_path, caplog):
    delay = ["-c:v", "copy", "-af", "adelay=160", "-c:a", "flac"]
    ffmpeg("-i", data / "grid/s1/bbaf2n.mp4", *delay, late := tmp_path / "late.mkv")
    (times := tmp_path / "times.csv").write_text("start,end,label\n1.30,1.34,b\n")
    with enface.Clip(late) as clip:
        allowed, plain = (enface.measure(clip, timings=times, offset=k).table for k in (None, 0))
    assert allowed["offset"] == pytest.approx([0.16], abs=0.03)
    assert (allowed["start"], plain["offset"]) == ([1.3], [0])
    assert allowed["opening_min"] < 1 < 2 < plain["opening_min"]
    assert caplog.text.count("ms late, and the measures allow for that") == 1


@pytest.mark.parametrize("jump", [0.4, -0.4])
def test_intervals_follow_a_jump_and_have_no_measures_where_nothing_was_filmed(jump):
    time = np.arange(100) / 25
    frames = LipFrames(time, np.ones(100), {"opening": time}, {"opening": time}, {}, 4.0)
    pieces = Piece(end=2.0, lag=0.2), Piece(start=2.0 + max(-jump, 0), lag=0.2 + jump)
    moved = on_sound_clock(frames, Retiming(pieces))
    tokens = [Token("a", at, at) for at in (0.1, 1.0, 2.19 + max(jump, 0) / 2, 3.0)]
    expected = [np.nan, 0.8, np.nan, 2.8 - jump]
    assert (np.diff(moved.time) > 0).all()
    found = interval_columns(moved, tokens, [50])["opening_50"]
    assert found == pytest.approx(expected, nan_ok=True)


def test_maus_s_pauses_are_no_tokens(tmp_path):
    grid = call("Create TextGrid", 0, 3, "ORT-MAU MAU", "")
    for time in (1, 2):
        call(grid, "Insert boundary", 2, time)
    for number, label in enumerate(["a", "<p:>", "m"], 1):
        call(grid, "Set interval text", 2, number, label)
    call(grid, "Save as text file", str(path := Path(tmp_path, "a.TextGrid")))
    assert read_tokens(ClipList(path), path, "MAU", None) == [[Token("a", 0, 1), Token("m", 2, 3)]]
