"""Offsets and turns on made-up lips, whose truth is known."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter1d

from enface.face.lips.features import VisualFeatures
from enface.learning.store import load_model
from enface.synchrony.training.network import LipPredictorNetwork
from enface.timeline.sync.agreement import LipSignal, agreement
from enface.timeline.sync.offset import find_offset
from enface.timeline.sync.predictor import SHIPPED, Prediction, load_predictor
from enface.timeline.sync.signals import Signals
from enface.timeline.sync.spectrum import sound_features
from enface.timeline.turns import find_turns

DIRECTIONS = np.eye(8, 4, dtype=np.float32)


def talking(seed, seconds):
    """Lips at 50 frames a second."""
    noise = np.random.default_rng(seed).standard_normal((round(50 * seconds), 8))
    return 3 * gaussian_filter1d(noise, 2, axis=0).astype(np.float32)


def filmed(lips, late=0.0, seed=99):
    """As a camera sees them: 25 frames a second, noisy, and `late` seconds before the sound."""
    time = np.arange(len(lips) // 2) / 25
    shown = np.column_stack([np.interp(time + late, np.arange(len(lips)) / 50, c) for c in lips.T])
    return VisualFeatures(time, shown + 1.5 * talking(seed, len(lips) / 50)[::2], time >= 0)


def timeline(heard, *faces, speech=1.0, overlap=0.0, cuts=()):
    chances = (np.full(len(heard), chance, np.float32) for chance in (speech, overlap, 1))
    numbered = dict(enumerate(faces, 1))
    return Signals(
        Prediction(heard, *chances), numbered, DIRECTIONS, seconds=len(heard) / 50, cuts=cuts
    )


def test_agreement_is_the_cross_correlation():
    heard, values = talking(1, 2)[:, :4], talking(2, 2)[:, :4]
    lips = LipSignal(1, 0, values, np.ones(100, bool), np.ones(100))
    products, _ = agreement(heard, lips, range(100), np.arange(-7, 8))
    expected = sum(np.correlate(np.pad(heard[:, k], 7), values[:, k]) for k in range(4))
    assert products.sum(axis=0) == pytest.approx(expected, abs=1e-3)


@given(st.floats(-1, 1), st.integers(0, 50))
def test_an_offset_is_found_finer_than_a_frame(late, seed):
    lips = talking(seed, 12)
    result, _ = find_offset(timeline(lips, filmed(lips, late)))
    assert (result.verdict, result.course) == ("match", "steady")
    assert result.offset == pytest.approx(late, abs=0.02)


def test_other_lips_mismatch_and_too_little_is_unknown():
    lips = talking(0, 30)
    dubbed, _ = find_offset(timeline(talking(1, 30), filmed(lips)))
    assert (dubbed.verdict, dubbed.offset) == ("mismatch", None)
    hidden = VisualFeatures(np.arange(750) / 25, lips[::2], np.zeros(750, bool))
    for doubtful in (
        timeline(lips, filmed(lips), speech=0),
        timeline(lips[:20], filmed(lips[:20])),
        timeline(lips, hidden),
        timeline(lips),
    ):
        assert find_offset(doubtful)[0].verdict == "unknown"


def test_a_jump_and_a_drift_are_told_apart():
    lips, time = talking(3, 120), np.arange(3000) / 25
    jump, _ = find_offset(timeline(lips, filmed(lips, 0.4 * (time > 80)), cuts=[80]))
    assert jump.course == "jumps"
    found = [(stretch.start, stretch.offset) for stretch in jump.stretches]
    assert np.allclose(found, [(0, 0), (80, 0.4)], atol=0.02)
    drift, _ = find_offset(timeline(lips, filmed(lips, time / 300)))
    assert drift.course == "drifts"
    assert drift.stretches[-1].offset == pytest.approx(0.39, abs=0.03)


def test_a_large_gap_is_found_unless_the_search_is_limited():
    lips = talking(4, 90)
    both = timeline(lips, filmed(lips, 21.3))
    assert find_offset(both, max_offset=10)[0].verdict == "mismatch"
    assert find_offset(both)[0].offset == pytest.approx(21.3, abs=0.02)


def test_turns_go_to_the_face_that_is_heard_or_off_screen():
    first, second, unseen = (talking(seed, 24) for seed in (5, 6, 7))
    heard = np.concatenate([first[:400], second[400:800], unseen[800:]])
    both = timeline(heard, filmed(first), filmed(second, seed=98))
    turns = find_turns(both, find_offset(both)[1])
    assert [turn.face for turn in turns] == [1, 2, None]
    assert [turn.start for turn in turns] == pytest.approx([0, 8, 16], abs=1.5)


def test_a_dubbed_voice_is_seldom_given_to_the_face_at_whatever_lag_suits_it():
    def has_a_turn(heard, seen):
        both = timeline(talking(heard, 5), filmed(talking(seen, 5)))
        return any(turn.face for turn in find_turns(both, find_offset(both)[1]))

    assert all(has_a_turn(seed, seed) for seed in range(20))
    assert sum(has_a_turn(seed, seed + 20) for seed in range(20)) <= 3


def test_each_face_of_a_call_has_its_own_offset():
    first, second = talking(10, 20), talking(11, 20)
    heard = np.concatenate([first[:600], second[600:]])
    both = timeline(heard, filmed(first), filmed(second, 0.08, seed=98))
    offsets = {turn.face: turn.offset for turn in find_turns(both, find_offset(both)[1])}
    assert offsets == pytest.approx({1: 0, 2: 0.08}, abs=0.025)


def test_two_at_once_both_have_the_turn():
    first, second = talking(8, 10), talking(9, 10)
    both = timeline(first + second, filmed(first), filmed(second, seed=98), overlap=1)
    turns = find_turns(both, find_offset(both)[1])
    for face in (1, 2):
        assert sum(turn.end - turn.start for turn in turns if turn.face == face) > 6


def test_numpy_runs_the_network_as_torch_does_and_in_pieces_as_whole():
    samples = 0.1 * np.random.default_rng(0).standard_normal(70 * 16000).astype(np.float32)
    samples *= np.sin(np.arange(len(samples), dtype=np.float32) / 900)
    with torch.no_grad():
        network = load_model(SHIPPED, LipPredictorNetwork)
        expected = network(torch.from_numpy(sound_features(samples))[None])[0].numpy()
    found = load_predictor().predict(np.array_split(samples, 37))
    assert np.allclose(found.lips, expected[:, :8], atol=2e-3)
