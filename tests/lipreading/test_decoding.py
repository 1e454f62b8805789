import itertools
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from enface.lipreading.decoding import best_path, decode, word_errors
from enface.lipreading.vocabulary import Vocabulary, find_grammar
from enface.text.words import split_words

COMMANDS = Vocabulary(["go", "up", "no", "on"], grammar=[["go", "up"], ["no", "on"]])


def certain(path, units=4, chance=0.96):
    return np.where(np.eye(units + 1)[path], chance, (1 - chance) / units)


def texts(words):
    return [word.text for word in words]


def test_words_have_their_times_and_confidences():
    first, second = decode(certain([0, 1, 1, 1, 0, 0, 4, 4]), COMMANDS)
    assert (first.text, first.start, first.end) == ("go", 0.04, 0.16)
    assert (second.text, second.start, second.end) == ("on", 0.24, 0.32)
    assert first.confidence == pytest.approx(0.96)


def test_the_grammar_mends_a_word_and_does_not_vouch_for_it():
    chances = certain([1, 1, 0, 2, 2])
    chances[3:] = [0.1, 0.0, 0.6, 0.3, 0.0]
    assert texts(decode(chances, COMMANDS, grammar=False)) == ["go", "up"]
    mended = decode(chances, COMMANDS)
    assert texts(mended) == ["go", "no"]
    assert mended[1].confidence == pytest.approx(0.3)


def test_the_grammar_allows_silence_many_sentences_and_a_cut_one():
    assert decode(certain([0] * 9), COMMANDS) == []
    path = np.repeat([3, 0, 1, 4, 2, 0, 3, 0, 1], 6)
    assert texts(decode(certain(path), COMMANDS)) == ["no", "go", "on", "up", "no", "go"]


def test_letters_are_joined_into_words():
    letters = Vocabulary([" ", "n", "o"], spelled=True)
    words = decode(certain([1, 2, 3, 3, 0, 3, 2, 1, 0, 1, 3, 2], units=3), letters)
    assert texts(words) == ["noon", "on"]
    assert (words[0].start, words[0].end) == (0.04, 0.28)


@given(st.integers(0, 10_000))
def test_viterbi_finds_what_a_search_of_all_paths_finds(seed):
    scores = np.random.default_rng(seed).uniform(-0.5, 0, (5, 5))  # too close to pay for a break

    def is_grammatical(path):
        units = [unit for unit, _ in itertools.groupby(path) if unit]
        return len(units) % 2 == 0 and all(u in COMMANDS.slots[k % 2] for k, u in enumerate(units))

    paths = np.array([*filter(is_grammatical, itertools.product(range(5), repeat=5))])
    best = paths[scores[np.arange(5), paths].sum(axis=1).argmax()]
    assert best_path(scores, COMMANDS.slots).tolist() == best.tolist()


@given(st.text("abc", max_size=7), st.text("abc", max_size=7))
def test_word_errors_match_the_recursive_definition(truth, read):
    @cache
    def distance(a, b):
        if not a or not b:
            return len(a + b)
        swap = distance(a[1:], b[1:]) + (a[0] != b[0])
        return min(swap, distance(a[1:], b) + 1, distance(a, b[1:]) + 1)

    assert word_errors(list(truth), list(read)) == distance(truth, read)


def test_transcripts_lose_case_and_punctuation_but_no_letters():
    assert split_words(" 'It\u2019s  NOW, cafe\u0301!' ") == ("it's", "now", "café")
    assert split_words("नमस्ते 7") == ("नमस्ते", "7")


def test_a_grammar_needs_fixed_places_and_enough_sentences():
    pairs = [("go", "no"), ("up", "on")]
    assert find_grammar(pairs * 4) == [["go", "up"], ["no", "on"]]
    assert find_grammar(pairs) == []
    assert find_grammar([*pairs * 9, ("no", "go")]) == []
    assert find_grammar([*pairs * 9, ("go",)]) == []
