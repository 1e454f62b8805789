import json
import shutil

import numpy as np
import pytest
from scipy.io import wavfile

import enface
from enface.enhancement.corpus import clips_of_part
from enface.enhancement.mask import training as masks
from enface.enhancement.training import train_enhancer
from enface.errors import InputError, UsageError
from enface.evaluation.enhancement.protocol import evaluate_enhance, format_table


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
    model = train_enhancer(corpus / "clips", tmp_path / "m.safetensors", steps=2, **sounds)
    assert list(tmp_path.iterdir()) == [model]
    assert wavfile.read(enface.enhance(talk, tmp_path / "a.wav", model=model))[1].any()


@pytest.mark.parametrize("variant", ["a-vae", "av-cvae", "res-av-cvae"])
def test_a_vae_is_trained_from_raw_files(variant, corpus, talk, tmp_path):
    model = train_enhancer(corpus / "clips", tmp_path / "m.safetensors", model=variant, steps=3)
    assert wavfile.read(enface.enhance(talk, tmp_path / "a.wav", model=model))[1].any()


def test_training_refuses_what_it_cannot_use(corpus, tmp_path):
    with pytest.raises(UsageError, match="needs --noise"):
        train_enhancer(corpus / "clips", tmp_path / "m")
    with pytest.raises(InputError, match="holds no"):
        train_enhancer(corpus / "noise", tmp_path / "m", model="a-vae")


def test_a_split_names_clips_as_people_type_them(corpus, tmp_path):
    table = tmp_path / "split.csv"
    table.write_text("My clips\nFile;Split\nA.MP4;Train\n\nb;val\n")
    assert clips_of_part(corpus / "clips", table, "train") == [corpus / "clips/a.mp4"]
    for text, message in [("a,val\na,train", "already in 'val'"), ("c,train", "no video named")]:
        table.write_text(f"clip,split\n{text}\n")
        with pytest.raises(InputError, match=message):
            clips_of_part(corpus / "clips", table, "train")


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

    result = cli("evaluate", "enhance", root, "--model", "a-vae", "--write-enhanced", out, "--json")
    assert result.returncode == 0, result.stderr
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
        split=data / "grid/split.tsv",
        part="val",
        models=["mask"],
        methods=["dynamic"],
        snrs=[0],
        ict=data / "ict/ict_face.npz",
        limit=1,
    )
    assert [row["head"] for row in rows] == ["-", "still", "moving"]
    assert all(row["SI-SDR"] > rows[0]["SI-SDR"] + 3 for row in rows[1:])
