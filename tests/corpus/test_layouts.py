"""Each layout is read the way that its recipe's loader reads it."""

import numpy as np
import pytest
import scenes
import sentencepiece
from scipy.io import wavfile

import enface
from enface.face.render.sequence import smoothed_centres


@pytest.fixture
def tokenizer(tmp_path):
    """A SentencePiece model, and a units file that numbers its pieces differently."""
    text = ["HELLO THERE WORLD", "hello there world", "SET BLUE NOW"] * 5
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(text), model_prefix=tmp_path / "spm", vocab_size=26, minloglevel=2
    )
    model = sentencepiece.SentencePieceProcessor(str(tmp_path / "spm.model"))
    units = ["<unk>", *sorted(map(model.id_to_piece, range(3, len(model))))]
    (tmp_path / "spm_units.txt").write_text(
        "".join(f"{u} {k}\n" for k, u in enumerate(units, 1)), "utf-8"
    )
    return tmp_path / "spm.model", units


def assert_recipe_clip(mp4, wav, frames):
    pictures, times = scenes.read_frames(mp4)
    assert pictures.shape == (frames, 96, 96, 3)
    np.testing.assert_allclose(times, np.arange(frames) / 25, atol=1e-6)
    rate, sound = wavfile.read(wav)
    assert (rate, sound.dtype, sound.shape) == (16000, np.int16, (frames * 640,))
    assert abs(scenes.lag_seconds(sound.astype(float), scenes.sweeps(0.6))) < 0.01


def test_auto_avsr(corpus, short, ffmpeg, tokenizer, tmp_path):
    videos = corpus("trainval/x/a, b.mp4", "test/untold.mp4")
    ffmpeg("-i", short, "-r", 60, "-ac", 2, "-ar", 44100, videos / "test/fast.mkv")
    (videos / "trainval/x/a, b.txt").write_text("Text:  HELLO WORLD\nConf:  4\n")
    (videos / "test/fast.txt").write_text("set blue\nnow\n")
    root = tmp_path / "out"
    enface.prepare(
        videos, root, layout="auto-avsr", dataset="lrs3", tokenizer=tokenizer[0], workers=1
    )
    for split, text in [("train", "HELLO WORLD"), ("test", "SET BLUE NOW")]:
        (line,) = (
            (root / f"labels/lrs3_{split}_transcript_lengths_seg16s.csv").read_text().splitlines()
        )
        name, path, frames, ids = line.split(",")
        assert int(frames) == 15
        assert_recipe_clip(root / name / path, root / name / f"{path[:-4]}.wav", 15)
        assert (
            "".join(tokenizer[1][int(k) - 1] for k in ids.split()).replace("▁", " ").strip() == text
        )
        assert (
            root / name / f"{path[:-4]}.txt".replace("_video_", "_text_")
        ).read_text().strip() == text


def test_av_hubert(corpus, tokenizer, tmp_path):
    videos, root = corpus("a:1.mp4", "b.mp4"), tmp_path / "out"
    (tmp_path / "said.csv").write_text(
        "clip;transcript;split\na:1;Hello there;validation\nb.mp4;World;test\n"
    )
    options = {"layout": "av-hubert", "transcripts": tmp_path / "said.csv", "workers": 1}
    enface.prepare(videos, root, **options)
    first, row = (root / "433h_data/valid.tsv").read_text().splitlines()
    name, mp4, wav, frames, samples = row.split("\t")
    assert (first, int(samples), f"{wav}:{name}".count(":")) == ("/", 15 * 640, 1)
    assert_recipe_clip(mp4, wav, int(frames))
    assert (root / "433h_data/valid.wrd").read_text() == "hello there\n"
    lists = [
        (root / n).read_text().splitlines()
        for n in ("file.list", "label.list", "nframes.video", "nframes.audio")
    ]
    assert list(zip(*lists, strict=True))[1] == ("b", "world", "15", "9600")

    assert enface.prepare(videos, root, tokenizer=tokenizer[0], **options).new == 0
    units = (root / "433h_data/dict.wrd.txt").read_text("utf-8").splitlines()
    assert sorted(line.rsplit(" ", 1)[0] for line in units) == tokenizer[1][1:]


def test_lrw(corpus, tmp_path):
    videos, root = corpus("ABOUT/val/ABOUT_00001.mp4", "loose.mp4", "told.mp4"), tmp_path / "out"
    (videos / "told.txt").write_text("again")
    (videos / "ABOUT/val/ABOUT_00001.txt").write_text(
        "Disk reference: 1\nb\nc\nd\nDuration: 0.31 seconds\n"
    )
    result = enface.prepare(videos, root, layout="lrw", workers=1)
    assert "has no word" in result.failures["loose.mp4"]
    assert (root / "labels.txt").read_text().split() == ["ABOUT", "AGAIN"]
    for split, seconds in [("val", 0.31), ("train", 0.6)]:
        (path,) = root.glob(f"*/{split}/*.npz")
        video, audio = (
            np.load(tree / path.relative_to(root))["data"] for tree in (root, root / "_audio")
        )
        assert (video.dtype, video.shape, audio.shape) == (np.uint8, (15, 96, 96), (9600,))
        annotation = (root / "_annotations" / path.relative_to(root)).with_suffix(".txt")
        assert float(annotation.read_text().splitlines()[4].split(" ")[1]) == seconds


def test_centres_are_averaged_as_the_recipes_do():
    centres = np.random.default_rng(0).normal(size=(30, 2))
    smooth = smoothed_centres(centres, 13)
    np.testing.assert_allclose(
        smooth[[0, 2, 15]], [centres[0], centres[:5].mean(0), centres[9:22].mean(0)]
    )
    centres[4] = np.nan
    np.testing.assert_allclose(smoothed_centres(centres, 1)[4], centres[[3, 5]].mean(0))
