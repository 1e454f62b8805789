import io
import itertools

import numpy as np
import pytest
import torch

from enface.media.audio import Sound
from enface.timeline.embedding import embed_speech, embed_windows, same_voice_log_odds
from enface.timeline.encoder import SPEAKER_WEIGHTS, encode, mel_powers


@pytest.mark.parametrize(("windows", "power"), [(3, 0.01), (6, 10.0)])
def test_the_encoder_is_torch_s_lstm_with_the_published_weights(windows, power):
    stored = io.BytesIO(SPEAKER_WEIGHTS.load("pretrained.pt"))
    state = torch.load(stored, map_location="cpu", weights_only=True)["model_state"]
    lstm = torch.nn.LSTM(40, 256, 3, batch_first=True).requires_grad_(False)
    lstm.load_state_dict({k.removeprefix("lstm."): v for k, v in state.items() if "lstm" in k})
    mels = np.random.default_rng(0).exponential(power, (windows, 30, 40)).astype(np.float32)
    hidden = lstm(torch.tensor(mels))[0][:, -1]
    expected = torch.relu(hidden @ state["linear.weight"].T + state["linear.bias"])
    assert encode(mels) == pytest.approx(torch.nn.functional.normalize(expected).numpy(), abs=1e-4)


def test_the_mel_powers_are_those_of_the_usual_filter_bank():
    from transformers.audio_utils import mel_filter_bank, spectrogram, window_function

    samples = np.random.default_rng(0).normal(0, 0.1, 4000)
    bank = mel_filter_bank(201, 40, 0, 8000, 16000, norm="slaney", mel_scale="slaney")
    expected = spectrogram(
        samples, window_function(400), 400, 160, power=2, pad_mode="constant", mel_filters=bank
    )
    assert mel_powers(samples) == pytest.approx(expected.T, rel=1e-3)


def test_windows_do_not_depend_on_blocks_on_threads_or_on_the_level(monkeypatch):
    samples, centres = np.random.default_rng(0).normal(0, 0.1, 60000), np.array([0, 3, 150, 187])
    whole = embed_windows([samples], centres)
    monkeypatch.setattr("enface.timeline.embedding._BATCH_WINDOWS", 3)
    in_blocks = embed_windows(np.array_split(0.01 * samples, 37), centres, workers=2)
    assert in_blocks == pytest.approx(whole, abs=0.01)


def test_readers_who_were_not_trained_on_are_known_again(data):
    files = sorted((data / "speech/test").glob("*-000[01].opus"))
    voices = {file: embed_speech(Sound(file).read_mono(16000)[:64000]) for file in files}
    verdicts = [
        (same_voice_log_odds(voices[a], voices[b]) > 0) == (a.name[:4] == b.name[:4])
        for a, b in itertools.combinations(files, 2)
    ]
    same = sum(a.name[:4] == b.name[:4] for a, b in itertools.combinations(files, 2))
    assert verdicts.count(False) < min(same, 0.04 * len(verdicts))
    assert embed_speech(np.zeros(16000, np.float32)) is None
