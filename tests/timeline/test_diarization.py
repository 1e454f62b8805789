"""Who speaks when, on made-up lips and voices."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up_lips import filmed, signals, talking

from enface.timeline.diarization import forward_backward
from enface.timeline.embedding import projection
from enface.timeline.ownership import Faces
from enface.timeline.rules import OWNERS
from enface.timeline.sync.offset import find_offset
from enface.timeline.timeline import Timeline


def timeline(heard, voices, *faces, in_view=None, **how):
    """`voices` has a letter for each second: whose voice is heard in it."""
    both, spread = signals(heard, *faces, **how), np.sqrt(projection().between_variance)

    def embed(centres):
        whose = (voices[min(centre // 50, len(voices) - 1)] for centre in centres)
        means = [spread * np.random.default_rng(ord(v)).normal(size=len(spread)) for v in whose]
        return means + np.random.default_rng(0).normal(size=np.shape(means))

    lips = dict(enumerate(faces, 1))
    in_view = in_view or {face: [(0, both.seconds)] for face in lips}
    return Timeline(both, lips, in_view, find_offset(both), embed)


def shown(lips, start, end):
    return replace(lips, seen=(start <= lips.time) & (lips.time < end))


def told(found):
    return [(turn.speaker, round(turn.start)) for turn in found.turns]


def test_turns_go_to_the_face_that_is_heard_and_unseen_speakers_are_told_apart():
    first, second, unseen = (talking(seed, 24) for seed in (5, 6, 7))
    heard = np.concatenate([first[:300], second[300:600], unseen[600:]])
    voices = "a" * 6 + "b" * 6 + "cccc" + "dddd" + "cccc"
    found = timeline(heard, voices, filmed(first), filmed(second, seed=98))
    assert told(found) == [
        *(("face 1", 0), ("face 2", 6)),
        *(("voice 1", 12), ("voice 2", 16), ("voice 1", 20)),
    ]
    assert not any(turn.is_unsure for turn in found.turns)
    assert found.probabilities.sum(axis=1) == pytest.approx(1, abs=0.02)


def test_a_voice_carries_through_a_cutaway_and_a_stranger_in_it_stays_unseen():
    lips = talking(1, 16)
    found = timeline(
        lips, "a" * 10 + "bbb" + "aaa", shown(filmed(lips), 0, 6), in_view={1: [(0, 6)]}
    )
    assert told(found) == [("face 1", 0), ("voice 1", 10), ("face 1", 13)]
    assert [(u.face, u.sync > 0.9) for u in found.utterances(longest=20)][1:] == [(None, False)] * 2


@pytest.mark.parametrize(("second_from", "people"), [(6, [(1, 2)]), (5, [(1,), (2,)])])
def test_two_faces_with_one_voice_are_one_person_unless_they_share_a_frame(second_from, people):
    lips = talking(2, 11)
    faces = shown(filmed(lips), 0, 6), shown(filmed(lips), 6, 11)
    in_view = {1: [(0, 6)], 2: [(second_from, 11)]}
    found = timeline(lips, "a" * 11, *faces, in_view=in_view, cuts=[6])
    assert [speaker.faces for speaker in found.speakers] == people


def test_two_alike_voices_are_kept_apart_by_the_lips():
    first, second = talking(3, 20), talking(4, 20)
    heard = np.concatenate([first[:500], second[500:]])
    found = timeline(heard, "a" * 20, filmed(first), filmed(second, seed=98))
    assert [speaker for speaker, _ in told(found)] == ["face 1", "face 2"]
    assert found.turns[1].start == pytest.approx(10, abs=1.5)


def test_a_dubbed_voice_is_seldom_given_to_the_face_at_whatever_lag_suits_it():
    def is_kept(heard, seen):
        found = timeline(talking(heard, 5), "aaaaa", filmed(talking(seen, 5)))
        return any(utterance.sync > 0.75 for utterance in found.utterances(longest=20))

    assert all(is_kept(seed, seed) for seed in range(20))
    assert sum(is_kept(seed, seed + 20) for seed in range(40)) <= 2


def test_each_face_of_a_call_has_its_own_offset():
    first, second = talking(10, 20), talking(11, 20)
    heard = np.concatenate([first[:600], second[600:]])
    found = timeline(heard, "a" * 12 + "b" * 8, filmed(first), filmed(second, 0.08, seed=98))
    offsets = {turn.face: turn.offset for turn in found.turns}
    assert offsets == pytest.approx({1: 0, 2: 0.08}, abs=0.025)


def test_two_at_once_both_have_the_turn():
    first, second = talking(8, 10), talking(9, 10)
    found = timeline(first + second, "a" * 10, filmed(first), filmed(second, seed=98), overlap=1)
    for face in (1, 2):
        assert sum(turn.end - turn.start for turn in found.turns if turn.face == face) > 6


def test_a_long_recording_is_clustered_in_blocks_and_silence_has_no_speakers():
    found = timeline(talking(0, 300), "aaaabbbbccccbbb" * 20)
    assert [speaker.name for speaker in found.speakers] == ["voice 1", "voice 2", "voice 3"]
    assert len(found.turns) == 80
    silent = timeline(talking(0, 3), "aaa", filmed(talking(0, 3)), speech=0)
    assert (silent.speakers, silent.turns, silent.utterances(longest=20)) == ([], [], [])


@given(st.integers(0, 99))
def test_the_posterior_is_that_of_summing_over_all_paths(seed):
    rng = np.random.default_rng(seed)
    likelihoods, changes, expected = rng.random((5, 3)), rng.random(5), np.zeros((5, 3))
    for path in itertools.product(range(3), repeat=5):
        moves = changes[1:] / 3 + (1 - changes[1:]) * (np.diff(path) == 0)
        expected[range(5), path] += moves.prod() * likelihoods[range(5), path].prod()
    assert forward_backward(likelihoods, changes) == pytest.approx(expected / expected[0].sum())


@given(st.integers(0, 99))
def test_one_face_s_voices_are_weighed_as_by_counting_all_assignments(seed):
    odds = np.random.default_rng(seed).normal(0, 2, (3, 1))
    expected, total = np.zeros(3), 0
    for owned in map(np.array, itertools.product((0, 1), repeat=3)):
        weight = np.exp(owned @ odds[:, 0] - OWNERS.second_voice_cost * max(owned.sum() - 1, 0))
        expected, total = expected + weight * owned, total + weight
    found = Faces([1], np.ones((1, 1)), np.ones((1, 1), bool)).chances(odds)
    assert found[:, 0] == pytest.approx(expected / total, abs=0.03)
