"""`train sync`, with a small random speech model as its teacher."""

import shutil

import numpy as np
import pytest
import torch
from scipy.io import wavfile
from transformers import Wav2Vec2Config, Wav2Vec2Model

import enface
from enface.core.progress import silent
from enface.datasets.audiovisual import TrainingClip
from enface.face.lips.features import VisualFeatures
from enface.synchrony.training import student
from enface.synchrony.training.teacher import SpeechModel, fit_teacher


@pytest.fixture(scope="module")
def teacher(tmp_path_factory):
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_attention_heads": 2, "intermediate_size": 16}
    config = Wav2Vec2Config(num_hidden_layers=3, conv_dim=[8] * 7, **sizes)
    Wav2Vec2Model(config).save_pretrained(folder := tmp_path_factory.mktemp("teacher"))
    return folder


def test_the_teacher_finds_lips_that_follow_from_the_sound(teacher):
    rng, model = np.random.default_rng(0), SpeechModel(str(teacher))
    truth = rng.standard_normal((16, 8)).astype(np.float32)

    def clip():
        samples = rng.standard_normal(48000).astype(np.float32)
        lips = model.states_on_clock(samples) @ truth
        seen = VisualFeatures(np.arange(len(lips)) / 50, lips, np.ones(len(lips), bool))
        return TrainingClip(samples, seen, "anna")

    fitted, unheard = fit_teacher(model, [clip() for _ in range(8)], silent), clip()
    found, real = fitted.lips(unheard.samples), unheard.visual.features
    assert np.corrcoef(found.ravel(), real.ravel())[0, 1] > 0.9


def test_a_lip_predictor_learns_from_raw_files(teacher, data, talks, tmp_path, monkeypatch):
    monkeypatch.setattr(student, "BATCH_SIZE", 4)
    clips, speech, noise, out = (tmp_path / name for name in ("clips", "speech", "noise", "out"))
    for folder in (clips, speech, noise, out):
        folder.mkdir()
    rng, sentences = np.random.default_rng(0), sorted((data / "grid/s1").glob("*.mp4"))
    for number, sentence in enumerate(sentences[50::100]):
        shutil.copy(sentence, clips)
        wavfile.write(noise / f"{number}.wav", 8000, rng.integers(-999, 999, 9000, np.int16))
    for voice in sorted((data / "speech/train").iterdir())[:2]:
        shutil.copy(voice, speech)
    options = {"speech": speech, "noise": noise, "teacher": teacher, "steps": 80}
    model = enface.train_sync(clips, out / "m.safetensors", **options)
    assert list(out.iterdir()) == [model]
    unheard = enface.sync(talks[0], model=model)
    assert (unheard.verdict, unheard.offset) == ("match", pytest.approx(0, abs=0.06))
    assert enface.sync(talks[0], audio=talks[1], model=model).score < unheard.score - 0.1
