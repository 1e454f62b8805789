"""auto_avsr's checkpoints, against numbers that its own code gave for a small, seeded model."""

import itertools
import json
import re
import shutil
from pathlib import Path

import numpy as np
import parselmouth
import pysubs2
import pytest
import scenes
import torch
from lipreading.seeded import SMALL_CLASSES, seeded_views, seeded_weights
from parselmouth.praat import call
from torch.nn import functional

import enface
from enface.clip import Clip
from enface.datasets.raw import read_videos
from enface.lipreading import load_reader
from enface.lipreading.open.alignment import token_frames
from enface.lipreading.open.search import Prefixes, beam_search
from enface.lipreading.utterances import find_utterances
from enface.text.tokenizer import Units, train_pieces

EXPECTED = np.load(Path(__file__).parents[1] / "samples" / "open-reader.npz")


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    """The options that name a checkpoint and its tokenizer."""
    folder = tmp_path_factory.mktemp("published")
    torch.save(seeded_weights(json.loads(str(EXPECTED["shapes"]))), folder / "vsr.pth")
    (folder / "spm.model").write_bytes(model := train_pieces(["BIN BLUE NOW", "SET RED SOON"], 30))
    names = [*Units.of(model).names, *(f"\u2581W{k}" for k in range(99))][: SMALL_CLASSES - 2]
    (folder / "spm_units.txt").write_text(
        "".join(f"{n} {k}\n" for k, n in enumerate(names, 1)), "utf-8"
    )
    return {"model": folder / "vsr.pth", "tokenizer": folder / "spm.model"}


@torch.no_grad()
def test_scores_and_tokens_are_those_of_the_published_code(published):
    model = load_reader(**published)
    encoded = model.encode(model.unadapted(seeded_views()))
    scores = model.frame_scores(encoded).numpy()
    np.testing.assert_allclose(scores, EXPECTED["frames"], atol=1e-4)
    tokens = beam_search(model.decoder, encoded, scores).tokens
    assert list(tokens) == EXPECTED["tokens"].tolist() != []
    following = model.decoder(torch.tensor([[model.end, *tokens]]), model.decoder.start(encoded))
    np.testing.assert_allclose(following[0], EXPECTED["following"], atol=1e-4)


@pytest.mark.parametrize("tokens", [[1], [2, 2], [1, 2, 1], [3, 3, 3]])
def test_ctc_agrees_with_torch_and_with_trying_every_path(tokens):
    scores = torch.randn(6, 5, generator=torch.Generator().manual_seed(len(tokens))).log_softmax(1)
    prefixes, total = Prefixes(scores.numpy()), 0
    for token in tokens:
        ((gain, _),) = prefixes.gains(np.array([[token, 4]]))
        prefixes.extend(np.array([0]), np.array([token]), np.array([gain]))
        total += gain
    loss = functional.ctc_loss(scores, torch.tensor(tokens), [6], [len(tokens)], reduction="sum")
    assert total + prefixes.gains(np.array([[4]]))[0, 0] == pytest.approx(-loss.item(), abs=1e-5)
    paths = itertools.product(range(4), repeat=6)
    saying = (p for p in paths if [k for k, _ in itertools.groupby(p) if k] == tokens)
    best = np.array(max(saying, key=lambda path: scores.numpy()[range(6), path].sum()))
    frames = token_frames(scores.numpy(), tokens)
    assert [k for own in frames for k in own] == np.flatnonzero(best).tolist()


def test_words_are_written_as_subtitles_and_as_a_textgrid(published, cli, talk, tmp_path):
    flags = ["--model", published["model"], "--tokenizer", published["tokenizer"]]
    result = cli("lipread", talk, *flags, "--json", "-o", tmp_path / "a.vtt")
    found = json.loads(result.stdout)
    assert all(0 <= w["start"] < w["end"] <= 2 and 0 < w["confidence"] <= 1 for w in found["words"])
    assert (
        " ".join(e.plaintext.replace("\n", " ") for e in pysubs2.load(tmp_path / "a.vtt"))
        == found["text"]
        != ""
    )
    reading = enface.lipread(talk, tmp_path / "a.TextGrid", greedy=True, face="all", **published)
    grid = parselmouth.read(str(tmp_path / "a.TextGrid"))
    labels = [
        call(grid, "Get label of interval", 1, k + 1)
        for k in range(call(grid, "Get number of intervals", 1))
    ]
    assert " ".join(filter(None, labels)) == reading.text != ""


def test_long_video_is_cut_where_the_lips_rest():
    talk = scenes.talking_frames()
    with Clip(talk * 2 + [talk[0]] * 50 + talk + [0 * talk[0]] * 10) as clip:
        first, second = find_utterances(clip.follow(), clip._frames_at(25))
    assert (first.start, second.stop) == (0, 200)
    assert 100 <= first.stop < second.start <= 150


def test_adapting_trains_the_adapters_alone_and_lrs2_is_scored(published, talk, tmp_path):
    (main := tmp_path / "lrs2/mvlrs_v1/main/5").mkdir(parents=True)
    for number, split in enumerate(["train", "val", "test"]):
        shutil.copy(talk, main / f"{number}.mp4")
        (main / f"{number}.txt").write_text("Text:  BIN BLUE\nConf:  4\n")
        (tmp_path / f"lrs2/{split}.txt").write_text(f"5/{number} NF\n")
    assert [example.split for example in read_videos(main.parent)] == ["train", "val", "test"]
    enface.prepare(tmp_path / "lrs2", tmp_path / "corpus", outputs="mouth", workers=1)
    options = {"start_from": published["model"], "tokenizer": published["tokenizer"]}
    checks = enface.train_lipread(
        tmp_path / "corpus", tuned := tmp_path / "tuned.safetensors", learning_rate=0.03, **options
    )
    assert checks[-1].score < 0.8 * checks[0].score
    before, after = load_reader(**published).state_dict(), load_reader(tuned).state_dict()
    assert all(torch.allclose(after[name], before[name], rtol=1e-3, atol=1e-6) for name in before)
    rows = enface.evaluate_lipread(
        tmp_path / "lrs2",
        models=[published["model"], tuned],
        tokenizer=published["tokenizer"],
        greedy=True,
    )
    assert [(row["clips"], row["tested_on"]) for row in rows] == [
        (1, "2D crop"),
        (1, "frontal"),
    ] * 2


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("frontend.trunk.conv1.weight", "an audio model of auto_avsr"),
        ("aux_encoder.embed.weight", "an audio-visual model"),
        ("tcn.tcn_trunk.features.transition0.conv.weight", "DC-TCN"),
        ("ctc.ctc_lo.weight", "has 7 units, but `tokenizer` has 78"),
    ],
)
def test_other_kinds_are_refused_by_name(name, kind, published, tmp_path):
    torch.save({name: torch.zeros(9, 4)}, tmp_path / "other.pth")
    with pytest.raises(enface.InputError, match=kind):
        load_reader(tmp_path / "other.pth", tokenizer=published["tokenizer"])


def test_a_checkpoint_from_before_2025_is_the_same_model(published, tmp_path):
    def older(name):
        name = re.sub(r"^frontend\.", "encoder.frontend.", name)
        return re.sub(r"^proj_encoder\.", "encoder.embed.0.", name)

    weights = torch.load(published["model"])
    assert len({older(name) for name in weights} - set(weights)) > 2
    torch.save({older(name): weight for name, weight in weights.items()}, tmp_path / "old.pth")
    old = load_reader(tmp_path / "old.pth", tokenizer=published["tokenizer"])
    torch.testing.assert_close(old.state_dict(), load_reader(**published).state_dict())


@pytest.mark.parametrize("kept", [100, 5000, 60_000, -100])
def test_a_cut_off_checkpoint_is_called_so(kept, published, tmp_path):
    (tmp_path / "cut.pth").write_bytes(published["model"].read_bytes()[:kept])
    with pytest.raises(enface.InputError, match="is damaged or cut short; download it again"):
        load_reader(tmp_path / "cut.pth", tokenizer=published["tokenizer"])


def test_the_shipped_model_prints_no_words_for_a_stranger(cli, data):
    stranger = data / "grid/others/s4_bgbu2a.mp4"
    result = cli("lipread", stranger)
    assert (result.returncode, result.stdout) == (0, f"{stranger}\t\n")
    assert "auto_avsr" in result.stderr
    reading = enface.lipread(stranger)
    assert reading.words == () != reading.guess.words
