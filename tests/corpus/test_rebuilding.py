"""A corpus for talking heads: sifted by quality, loaded for training, and cut again by others."""

import csv
import json
import shutil

import numpy as np
import pytest
from torch.utils.data import DataLoader

import enface

SAME = ("transcript", "speaker", "split", "start", "end", "frames", "offset", "source_id")


def manifest(corpus):
    with (corpus / "manifest.csv").open() as table:
        return {row["clip"]: row for row in csv.DictReader(table)}


@pytest.fixture(scope="module")
def made(data, ffmpeg, tmp_path_factory):
    """A late sentence by the smaller of two faces, and a blurred one at 30 frames a second."""
    folder = tmp_path_factory.mktemp("made")
    (raw := folder / "raw").mkdir()
    speaker, other = data / "grid/s1/bbaf2n.mp4", data / "grid/others/s4_bgbu2a.mp4"
    graph = "[0:v]scale=288:230,pad=288:288[a];[1:v]reverse[b];[b][a]hstack;[0:a]adelay=200:all=1"
    ffmpeg("-i", speaker, "-i", other, "-filter_complex", graph, raw / "pair.mp4")
    ffmpeg("-i", other, "-vf", "gblur=2,fps=30", raw / "soft.mp4")
    facts = {"id": "abc123XYZ_-", "webpage_url": "https://example.org/v", "filename": "/home/a"}
    (raw / "pair.info.json").write_text(json.dumps(facts))
    (raw / "pair.csv").write_text("start,end,word\n1.15,1.38,bin\n1.38,1.56,blue\n")
    (raw / "soft.txt").write_text("Bin green by U two again.")
    (root := folder / "corpus").mkdir()
    (root / "corrections.csv").write_text("clip,speaker,split\nsoft/face-1/00001,Ana,test\n")
    options = {"segment": True, "outputs": "mouth,crop", "crop_size": 64, "workers": 1}
    enface.prepare(raw, root, **options)
    return raw, root, options


def test_clips_are_held_by_quality_without_new_work(made, inline):
    raw, root, options = made
    pair, soft = manifest(root).values()
    assert float(pair["face_size"]) < 0.95 * float(soft["face_size"])
    assert float(soft["sharpness"]) < 0.2 < float(pair["sharpness"])
    assert 0 < float(soft["mean_turn"]) < float(soft["max_turn"]) < 25
    for limit, codes in [
        ({"min_face_size": float(pair["face_size"]) + 1}, ["small-face", ""]),
        ({"min_sharpness": 0.2}, ["", "blurred"]),
        ({"max_turn": 0}, ["turned", "turned"]),
        ({"max_mean_turn": 0}, ["turned", "turned"]),
        ({}, ["", ""]),
    ]:
        assert enface.prepare(raw, root, **options, **limit).new == 0
        assert [row["code"] for row in manifest(root).values()] == codes
        assert len(list(root.glob("*/face-*/*/crop.mp4"))) == codes.count("")


def test_without_segmenting_the_smaller_face_is_taken_since_it_speaks(made, inline, tmp_path):
    (raw := tmp_path / "raw").mkdir()
    shutil.copy(made[0] / "pair.mp4", raw)
    for face, number in [(None, "2"), ("largest", "1")]:
        enface.prepare(raw, tmp_path / number, outputs="pose", face=face)
        assert manifest(tmp_path / number)["pair"]["face"] == number


def test_the_report_has_a_data_sheet(made):
    page = (made[1] / "report.html").read_text()
    assert "<td>1<td>not known: 100%<td>under 15°: 100%" in page
    assert "--crop-size 64" in page
    assert str(made[0].parent) not in page


def test_a_corpus_gives_lengths_scores_and_word_times_and_pads_a_batch(made):
    corpus = enface.Corpus(made[1], crop=True)
    pair, soft = corpus.clips
    assert corpus.lengths == [len(example.mouths) for example in corpus]
    assert (corpus[soft.name].speaker, soft.name in corpus, "x" in corpus) == ("Ana", True, False)
    assert [word.text for word in corpus.word_times(pair.name)] == ["bin", "blue"]
    sharp = corpus.filter(lambda clip: clip.sharpness > 0.2)
    assert (sharp.clips, sharp.lengths, sharp[0].name) == ([pair], corpus.lengths[:1], pair.name)
    (batch,) = DataLoader(corpus, batch_size=2, collate_fn=corpus.collate)
    longest = max(corpus.lengths)
    assert (batch.crop.shape, batch.sound.shape) == ((2, longest, 64, 64, 3), (2, 640 * longest))
    assert batch.lengths.tolist() == corpus.lengths
    assert not batch.mouths[np.argmin(corpus.lengths), min(corpus.lengths) :].any()
    assert next(iter(DataLoader(enface.Corpus(made[1])))).mouths.shape[1] == corpus.lengths[0]


def test_another_download_gives_the_released_clips(made, ffmpeg, inline, tmp_path):
    raw, root, _ = made
    (own := tmp_path / "raw").mkdir()
    ffmpeg("-i", raw / "pair.mp4", "-vf", "scale=486:216", own / "A talk [abc123XYZ_-].mkv")
    released = manifest(root)
    assert "/home" not in (root / "manifest.csv").read_text()
    options = {"from_manifest": root / "manifest.csv", "layout": "av-hubert"}
    result = enface.prepare(own, copy := tmp_path / "out", **options)
    assert (result.done, result.failures) == (1, {"soft.mp4": "is missing"})

    ffmpeg("-i", raw / "soft.mp4", "-t", 2.5, own / "soft.mkv")
    assert "is another cut" in enface.prepare(own, copy, **options).failures["soft.mkv"]
    (own / "soft.mkv").unlink()
    shutil.copy(raw / "soft.mp4", own)
    result = enface.prepare(own, copy, **options)
    assert (result.done, result.failed, result.new) == (2, 0, 1)

    rebuilt, (pair, soft) = manifest(copy), released
    assert [rebuilt[pair][column] for column in SAME] == [released[pair][column] for column in SAME]
    assert (rebuilt[soft]["speaker"], rebuilt[soft]["split"]) == ("Ana", "test")
    assert (copy / "433h_data/test.wrd").read_text() == "bin green by u two again\n"
    theirs, ours = enface.Corpus(root), enface.Corpus(copy)
    assert ours.word_times(pair) == theirs.word_times(pair)
    assert np.abs(ours[pair].pose - theirs[pair].pose).mean() < 2
    assert np.corrcoef(ours[pair].sound, theirs[pair].sound)[0, 1] > 0.9


def test_a_download_with_other_sound_or_the_faces_swapped_is_not_as_released(
    made, data, ffmpeg, inline, tmp_path
):
    raw, root, _ = made
    (own := tmp_path / "raw").mkdir()
    speech = data / "speech/test/1688-142285-0001.opus"
    ffmpeg(
        "-i",
        raw / "soft.mp4",
        "-i",
        speech,
        "-map",
        "0:v",
        "-map",
        "1:a",
        "-t",
        3,
        own / "soft.mp4",
    )
    ffmpeg("-i", raw / "pair.mp4", "-vf", "hflip", "-c:a", "copy", own / "pair.mp4")
    options = {"from_manifest": root / "manifest.csv", "outputs": "pose"}
    enface.prepare(own, tmp_path / "out", **options)
    assert [row["code"] for row in manifest(tmp_path / "out").values()] == ["not-as-released"] * 2


def test_released_sentences_give_word_clips_and_a_face_elsewhere_is_named(made, inline, tmp_path):
    raw, root, _ = made
    pair, soft = manifest(root).values()
    text = (root / "manifest.csv").read_text().replace(soft["box"], "0.0 0.0 0.1 0.1")
    (tmp_path / "released.csv").write_text(text)
    shutil.copy(root / "timings.csv", tmp_path)
    enface.prepare(raw, tmp_path / "out", layout="lrw", from_manifest=tmp_path / "released.csv")
    rows = list(manifest(tmp_path / "out").values())
    assert [(row["clip"][:4], row["code"]) for row in rows] == [
        ("BIN/", ""),
        ("BLUE", ""),
        ("soft", "not-as-released"),
    ]
    assert rows[0]["speaker"] == pair["speaker"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("../x,a.mp4,,", "no name for a clip"),
        ("/x,a.mp4,,", "no name for a clip"),
        (".enface/x,a.mp4,,", "no name for a clip"),
        ("x,a.mp4,,\nX,b.mp4,,", "listed twice"),
        ("x,a.mp4,,1", "both a start and an end"),
        ("Total,,,", "the source is missing"),
        ("x,a.mp4,2,1", "before it ends"),
    ],
)
def test_a_bad_manifest_is_refused(rows, message, corpus, tmp_path):
    (tmp_path / "released.csv").write_text(f"clip,source,start,end\n{rows}\n")
    with pytest.raises(enface.InputError, match=message):
        enface.prepare(corpus("a.mp4"), tmp_path / "out", from_manifest=tmp_path / "released.csv")
    assert not (tmp_path / "out").exists()
