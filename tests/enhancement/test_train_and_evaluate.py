import json
import shutil

import numpy as np
import pytest
from scipy.io import wavfile

import enface
from enface.core.errors import InputError, UsageError
from enface.enhancement.catalog import model_file
from enface.enhancement.training import mask as masks
from enface.enhancement.training.api import train_enhance
from enface.evaluation.enhancement.protocol import evaluate_enhance, format_table
from enface.learning.store import load_tensors


@pytest.fixture(scope="module")
def corpus(talk, tmp_path_factory):
    root, rng = tmp_path_factory.mktemp("corpus"), np.random.default_rng(0)
    for folder in ("clips", "noise"):
        (root / folder).mkdir()
    for name in "ab":
        shutil.copy(talk, root / "clips" / f"{name}.mp4")
        wavfile.write(root / "noise" / f"{name}.wav", 8000, rng.integers(-999, 999, 9000, np.int16))
    return root


def test_a_mask_model_is_trained_from_raw_files(corpus, talk, tmp_path, monkeypatch):
    monkeypatch.setattr(masks, "BATCH_SIZE", 2)
    sounds = {"noise": corpus / "noise", "speech": corpus / "noise"}
    model = train_enhance(corpus / "clips", tmp_path / "m.safetensors", steps=2, **sounds)
    assert list(tmp_path.iterdir()) == [model]
    assert wavfile.read(enface.enhance(talk, tmp_path / "a.wav", model=model))[1].any()


def test_fine_tuning_starts_from_the_earlier_weights(corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(masks, "BATCH_SIZE", 2)
    options = {"noise": corpus / "noise", "start_from": "shipped", "steps": 2}
    tuned = train_enhance(corpus / "clips", tmp_path / "m", **options)
    before, after = (load_tensors(p, kind="model")[0] for p in (model_file("mask"), tuned))
    assert 0 < (after["out.weight"] - before["out.weight"]).abs().max() < 0.01
    with pytest.raises(InputError, match="would replace the input"):
        train_enhance(corpus / "clips", tuned, **options | {"start_from": tuned}, overwrite=True)


@pytest.mark.parametrize("variant", ["a-vae", "av-cvae", "res-av-cvae"])
def test_a_vae_is_trained_from_raw_files(variant, corpus, talk, tmp_path):
    model = train_enhance(corpus / "clips", tmp_path / "m.safetensors", model=variant, steps=3)
    assert wavfile.read(enface.enhance(talk, tmp_path / "a.wav", model=model))[1].any()


def test_training_refuses_what_it_cannot_use(corpus, tmp_path):
    with pytest.raises(UsageError, match="needs `noise`"):
        train_enhance(corpus / "clips", tmp_path / "m")
    with pytest.raises(InputError, match="holds no"):
        train_enhance(corpus / "noise", tmp_path / "m", model="a-vae")


def test_training_takes_its_splits_as_prepare_does_and_never_the_test_split(corpus, tmp_path):
    shutil.copytree(corpus / "clips", tmp_path / "clips")
    for name in ("c.MOV", "Test/d.mp4"):
        (tmp_path / "clips" / name).parent.mkdir(exist_ok=True)
        shutil.copy(corpus / "clips/a.mp4", tmp_path / "clips" / name)
    table = tmp_path / "split.csv"

    def clips_trained_on(**options):
        options |= {"model": "a-vae", "steps": 1, "overwrite": True}
        model = train_enhance(tmp_path / "clips", tmp_path / "m", **options)
        return load_tensors(model, kind="model")[1]["notes"]["clips"]

    assert clips_trained_on() == 2  # and one to validate on
    table.write_text("My clips\nFile;Split\nA.MP4;Train\n\nb;dev\n")
    assert clips_trained_on(transcripts=table) == 2  # c, which has no split, too
    for text, message in [("a,val\na,train", "already given as 'val'"), ("e,train", "names none")]:
        table.write_text(f"clip,split\n{text}\n")
        with pytest.raises(InputError, match=message):
            clips_trained_on(transcripts=table)


def test_written_scenes_are_read_back_with_the_same_scores(corpus, tmp_path, cli):
    root, out = tmp_path / "scenes", tmp_path / "out"
    rows = evaluate_enhance(
        corpus / "clips",
        noise=corpus / "noise",
        models=["mask", "a-vae"],
        snrs=[-5, 5],
        limit=1,
        write_scenes=root,
    )
    assert [row["SI-SDR"] for row in rows if row["model"] == "noisy input"] == pytest.approx(
        [-5, 5], abs=0.3
    )
    table = " ".join(format_table(rows).split())
    assert all(
        f"| mask | {name} | still |" in table for name in ("similarity", "robust", "dynamic")
    )
    parts = [root / f"dev/scenes/S00002_{p}.wav" for p in ("mixed", "target", "interferer")]
    mixed, target, interferer = (wavfile.read(part)[1].astype(int) for part in parts)
    assert abs(mixed - target - interferer).max() <= 2

    options = ("--model", "a-vae", "--write-enhanced", out, "--json", "-o", tmp_path)
    result = cli("evaluate", "enhance", root, *options)
    assert result.returncode == 0, result.stderr
    assert (tmp_path / "scores.csv").read_text().count("noise,a-vae,-,-,") == 2
    expected = [row["SI-SDR"] for row in rows if row["model"] != "mask"]
    assert [row["SI-SDR"] for row in json.loads(result.stdout)] == pytest.approx(expected, abs=0.5)
    assert len(wavfile.read(out / "a-vae/S00002.wav")[1]) == len(target)
    with pytest.raises(InputError, match="not empty"):
        evaluate_enhance(root, models=["a-vae"], write_enhanced=out)
    entry = {"scene": "../S00001", "SNR": 0, "interferer": {"type": "noise"}}
    (root / "metadata/scenes.dev.json").write_text(json.dumps([entry]))
    with pytest.raises(InputError, match="plain name"):
        evaluate_enhance(root, models=["a-vae"])


def test_a_moving_head_still_tells_two_voices_apart(data):
    rows = evaluate_enhance(
        data / "grid/s1",
        speech=data / "speech/test",
        transcripts=data / "grid/split.tsv",
        split="val",
        models=["mask"],
        methods=["dynamic"],
        snrs=[0],
        ict=data / "ict/ict_face.npz",
        limit=1,
    )
    assert [row["head"] for row in rows] == ["-", "still", "moving"]
    assert all(row["SI-SDR"] > rows[0]["SI-SDR"] + 3 for row in rows[1:])
