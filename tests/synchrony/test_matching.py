"""Offsets and turns on made-up lips, whose truth is known."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from made_up_lips import filmed, signals, talking

from enface.face.lips.features import VisualFeatures
from enface.learning.store import load_model
from enface.synchrony.training.network import LipPredictorNetwork
from enface.timeline.sync.agreement import LipSignal, agreement
from enface.timeline.sync.offset import find_offset
from enface.timeline.sync.predictor import SHIPPED, load_predictor
from enface.timeline.sync.spectrum import sound_features


def test_agreement_is_the_cross_correlation():
    heard, values = talking(1, 2)[:, :4], talking(2, 2)[:, :4]
    lips = LipSignal(1, 0, values, np.ones(100, bool), np.ones(100))
    products, _ = agreement(heard, lips, range(100), np.arange(-7, 8))
    expected = sum(np.correlate(np.pad(heard[:, k], 7), values[:, k]) for k in range(4))
    assert products.sum(axis=0) == pytest.approx(expected, abs=1e-3)


@given(st.floats(-1, 1), st.integers(0, 50))
def test_an_offset_is_found_finer_than_a_frame(late, seed):
    lips = talking(seed, 12)
    result, _ = find_offset(signals(lips, filmed(lips, late)))
    assert (result.verdict, result.course) == ("match", "steady")
    assert result.offset == pytest.approx(late, abs=0.02)


def test_other_lips_mismatch_and_too_little_is_unknown():
    lips = talking(0, 30)
    dubbed, _ = find_offset(signals(talking(1, 30), filmed(lips)))
    assert (dubbed.verdict, dubbed.offset) == ("mismatch", None)
    hidden = VisualFeatures(np.arange(750) / 25, lips[::2], np.zeros(750, bool))
    for doubtful in (
        signals(lips, filmed(lips), speech=0),
        signals(lips[:20], filmed(lips[:20])),
        signals(lips, hidden),
        signals(lips),
    ):
        assert find_offset(doubtful)[0].verdict == "unknown"


def test_a_jump_and_a_drift_are_told_apart():
    lips, time = talking(3, 120), np.arange(3000) / 25
    jump, _ = find_offset(signals(lips, filmed(lips, 0.4 * (time > 80)), cuts=[80]))
    assert jump.course == "jumps"
    found = [(stretch.start, stretch.offset) for stretch in jump.stretches]
    assert np.allclose(found, [(0, 0), (80, 0.4)], atol=0.02)
    drift, _ = find_offset(signals(lips, filmed(lips, time / 300)))
    assert drift.course == "drifts"
    assert drift.stretches[-1].offset == pytest.approx(0.39, abs=0.03)


def test_a_large_gap_is_found_unless_the_search_is_limited():
    lips = talking(4, 90)
    both = signals(lips, filmed(lips, 21.3))
    assert find_offset(both, max_offset=10)[0].verdict == "mismatch"
    assert find_offset(both)[0].offset == pytest.approx(21.3, abs=0.02)


def test_numpy_runs_the_network_as_torch_does_and_in_pieces_as_whole():
    samples = 0.1 * np.random.default_rng(0).standard_normal(70 * 16000).astype(np.float32)
    samples *= np.sin(np.arange(len(samples), dtype=np.float32) / 900)
    with torch.no_grad():
        network = load_model(SHIPPED, LipPredictorNetwork)
        expected = network(torch.from_numpy(sound_features(samples))[None])[0].numpy()
    found = load_predictor().predict(np.array_split(samples, 37))
    assert np.allclose(found.lips, expected[:, :8], atol=2e-3)
