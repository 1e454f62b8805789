"""Who gets which part of the speech."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from enface.enhancement.assignment import Removal, all_portions, own_portion
from enface.enhancement.enhancer import Hearing, Separated
from enface.enhancement.talkers import Activity

SECOND = np.arange(1500) / 50
TALKING, NEVER, ALWAYS = 1.0 * (abs(SECOND - 6) < 1), np.zeros(1500), np.ones(1500)
SPEAKER = Activity(
    is_main=TALKING, may_speak=TALKING, seen=ALWAYS, moving=TALKING, has_voice=ALWAYS
)


def removed(activity, overlap, *, sure=ALWAYS, only_seen=False):
    """How much goes of a voice that is not this person's."""
    hearing = Hearing(np.ones((1500, 1)), overlap, {1: Separated(NEVER[:, None], sure)})
    return 1 - own_portion(hearing, 1, activity, Removal(only_seen=only_seen)).share[:, 0]


@given(st.integers(0, 100))
def test_no_sound_goes_to_two_people(seed):
    rng = np.random.default_rng(seed)

    def steps():
        return rng.choice([0, 1, 0.5], 30).repeat(50)

    main = rng.integers(4, size=30).repeat(50)
    separated = {
        face: Separated(rng.random((1500, 4)), steps(), steps() if face == 1 else None)
        for face in (1, 2)
    }
    people = {k: Activity(1.0 * (main == k), steps(), steps(), steps(), steps()) for k in (1, 2, 3)}
    portions = all_portions(Hearing(np.ones((1500, 4)), steps(), separated), people)
    shares = np.array([portion.share for portion in portions.values()])
    assert -1e-9 <= shares.min() <= shares.sum(axis=0).max() <= 1 + 1e-9


def test_a_rival_goes_only_near_the_person_s_speech_and_only_if_that_is_sure():
    usual = removed(SPEAKER, ALWAYS)
    assert usual[abs(SECOND - 6) < 1.9].min() > 0.99
    assert usual[abs(SECOND - 6) > 2.4].max() < 0.01
    assert removed(SPEAKER, ALWAYS, only_seen=True).min() > 0.99
    assert removed(SPEAKER, ALWAYS, sure=NEVER).max() == 0


def test_a_lone_voice_goes_only_if_it_is_asked_to_and_is_known_to_be_another_s():
    assert removed(SPEAKER, NEVER).max() == 0
    only = removed(SPEAKER._replace(seen=NEVER), NEVER, only_seen=True)  # known by its sound
    assert only[abs(SECOND - 6) < 1.2].max() < 0.01
    assert only[abs(SECOND - 6) > 1.5].min() > 0.99
    unheard = SPEAKER._replace(is_main=NEVER, may_speak=NEVER, has_voice=NEVER)
    assert removed(unheard._replace(moving=NEVER), NEVER, only_seen=True).min() > 0.99
    for doubtful in (unheard._replace(moving=ALWAYS), unheard._replace(seen=NEVER, moving=NEVER)):
        assert removed(doubtful, NEVER, only_seen=True).max() < 0.01


def test_a_word_at_the_edge_of_a_turn_stays_while_the_lips_move():
    only = removed(SPEAKER._replace(moving=1.0 * (SECOND < 7)), NEVER, only_seen=True)
    assert only[abs(SECOND - 4.5) < 0.8].max() < 0.01
    assert only[(SECOND < 3.2) & (SECOND > 0.2) | (SECOND > 7.5)].min() > 0.99
