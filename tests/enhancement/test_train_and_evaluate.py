import json
import shutil

import numpy as np
import pytest
from scipy.io import wavfile

import enface
from enface.core.errors import InputError, UsageError
from enface.datasets.sounds import read_clip_sound
from enface.enhancement.training import mask as masks
from enface.enhancement.training.api import train_enhance
from enface.evaluation.enhancement.metrics import si_sdr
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


@pytest.fixture(scope="module")
def gain_after(data, corpus, tmp_path_factory):
    """Trains on six sentences, and gives the dB that a seventh gains against white noise."""
    folder, (unheard, *sentences) = (
        tmp_path_factory.mktemp("sentences"),
        sorted((data / "grid/s1").glob("*.mp4"))[::150],
    )
    for sentence in sentences:
        shutil.copy(sentence, folder)
    clean, track = read_clip_sound(unheard), enface.track(unheard)
    noisy = clean + np.random.default_rng(1).normal(0, clean.std(), len(clean)).astype(np.float32)

    def gain(steps, **options):
        path = tmp_path_factory.mktemp("model") / "m.safetensors"
        train_enhance(folder, path, steps=steps, **options)
        assert list(path.parent.iterdir()) == [path]
        lips = {} if "model" in options else {"track": track}
        return si_sdr(enface.enhance_samples(noisy, rate=16000, model=path, **lips), clean)

    return gain


def test_a_mask_model_learns_from_raw_files(gain_after, corpus, monkeypatch):
    monkeypatch.setattr(masks, "BATCH_SIZE", 2)
    monkeypatch.setattr(masks, "_VALIDATION_BATCHES", 1)
    assert gain_after(1, noise=corpus / "noise") < 1 < 3 < gain_after(60, noise=corpus / "noise")


@pytest.mark.parametrize("variant", ["a-vae", "av-cvae", "res-av-cvae"])
def test_a_vae_learns_from_raw_files(variant, gain_after):
    assert gain_after(300, model=variant) > gain_after(1, model=variant) + 15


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
