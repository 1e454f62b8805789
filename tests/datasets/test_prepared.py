import numpy as np
import pytest
from lipreading import toy

from enface import InputError
from enface.datasets.prepared import open_corpus
from enface.datasets.timings import Timings
from enface.lipreading.training import train_lipread
from enface.lipreading.training.batches import read_views
from enface.text.words import TimedWord


def read_corpus(folder, timings=None):
    return open_corpus(folder).for_training(timings=timings)


def test_our_layout_gives_the_finished_clips(sentences):
    clips = read_corpus(sentences, sentences / "timings.csv")
    assert len(clips) == 20
    assert (clips[0].name, clips[0].split, clips[0].words) == ("a/0", "val", ("go", "no"))
    assert clips[0].timed[0] == TimedWord("go", 0.12, 0.36)
    assert np.abs(read_views(clips[0]) - toy.mouths(["go", "no"], 3).astype(int)).mean() < 2


def test_the_lrw_layout(tmp_path):
    clips = read_corpus(toy.write_words(tmp_path, ["go"]))
    assert [(clip.split, clip.words) for clip in clips] == [("train", ("go",))] * 4 + [
        ("val", ("go",))
    ]
    np.testing.assert_array_equal(read_views(clips[0]), toy.mouths(["go"], 2))
    np.savez(clips[0].path, data=np.zeros((3, 88, 88), np.uint8))
    with pytest.raises(InputError, match=r"\(t, 96, 96\)"):
        read_views(clips[0])
    clips[0].path.write_bytes(b"PK\x03\x04 and no more")
    with pytest.raises(InputError, match="damaged"):
        read_views(clips[0])


@pytest.mark.parametrize(
    ("video", "files"),
    [
        (
            "my_set/my_set_video_seg16s/x/1.mp4",
            {
                "labels/my_set_val_transcript_lengths_seg16s.csv": "my_set,my_set_video_seg16s/x/1.mp4,20,5 9\n",  # noqa: E501
                "my_set/my_set_text_seg16s/x/1.txt": "GO ON",
            },
        ),
        (
            "video/x/1.mp4",
            {
                "433h_data/train.tsv": "/\n",
                "433h_data/train.wrd": "",
                "433h_data/valid.tsv": "/\nx/1\t/moved/1.mp4\t/moved/1.wav\t20\t12800\n",
                "433h_data/valid.wrd": "go on\n",
            },
        ),
    ],
    ids=["auto-avsr", "av-hubert"],
)
def test_other_recipes_layouts(video, files, tmp_path):
    toy.write_video(tmp_path / video, toy.mouths(["go", "on"]))
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    (clip,) = read_corpus(tmp_path)
    assert (clip.name, clip.split, clip.words, len(read_views(clip))) == (
        "x/1",
        "val",
        ("go", "on"),
        20,
    )


def test_a_corpus_must_be_prepared_and_transcribed(tmp_path):
    with pytest.raises(InputError, match="enface prepare"):
        read_corpus(tmp_path)
    toy.write_video(tmp_path / "a/mouth.mp4", toy.mouths([]))
    (tmp_path / "manifest.csv").write_text("clip,status,split,transcript\na,done,,\n")
    with pytest.raises(InputError, match="transcripts"):
        train_lipread(tmp_path, tmp_path / "model")


def test_timings_as_a_spreadsheet_saves_them(tmp_path):
    (path := tmp_path / "t.csv").write_text(
        "Timings\n\nWord;File;Start;End\nOn;x\\1.MP4;0,5;0,9\n;;;\nGO;x/1;0,1;0,5\n"
    )
    timings = Timings(path, ["x/1", "x/2"], None)
    assert timings.of("x/1", ("go", "on")) == (TimedWord("go", 0.1, 0.5), TimedWord("on", 0.5, 0.9))
    with pytest.raises(InputError, match="whose transcript is 'go no'"):
        timings.of("x/1", ("go", "no"))
    with pytest.raises(InputError, match="no row for the clip x/2"):
        timings.of("x/2", ())
    path.write_text("clip,start,end,word\n1,0.1,0.5,go")
    with pytest.raises(InputError, match="could be x/1 or y/1"):
        Timings(path, ["x/1", "y/1"], None)


def test_timings_in_milliseconds_are_refused(tmp_path):
    toy.write_sentences(tmp_path, count=1)
    (tmp_path / "t.csv").write_text("clip,start,end,word\na/0,120,360,go\na/0,360,600,no")
    with pytest.raises(InputError, match="timings are in seconds"):
        read_views(read_corpus(tmp_path, tmp_path / "t.csv")[0])


@pytest.mark.parametrize(("end", "frames"), [(0.2, [2, 3, 4]), (0.09, [2])])
def test_a_word_covers_its_frames_and_at_least_one(end, frames):
    assert np.flatnonzero(TimedWord("a", 0.08, end).covers(np.arange(9))).tolist() == frames
