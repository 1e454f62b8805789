"""The estimate of the camera's distance, from made-up readings of the linear model."""

import numpy as np
import pytest

from enface.face.shape.distance import DistanceEvidence, estimate_distances


def shot(sines, metres, own_asymmetry=0.0):
    evidence = DistanceEvidence()
    for sine in sines:
        evidence.add_reading(own_asymmetry + sine / metres, sine)
    return evidence


def test_a_crooked_face_that_turns_is_not_taken_for_a_close_one():
    sines = np.linspace(-0.1, 0.6, 30)
    assert estimate_distances([shot(sines, 5, own_asymmetry=0.5)])[0] > 1200
    assert estimate_distances([shot(sines, 0.35, own_asymmetry=-0.3)])[0] < 500


def test_a_frontal_shot_tells_the_asymmetry_for_the_other_shots():
    turned, frontal = shot([0.5], 5, own_asymmetry=0.6), shot([-0.1, 0, 0.1], 5, own_asymmetry=0.6)
    assert estimate_distances([turned, frontal])[0] > 1.3 * estimate_distances([turned])[0]


def test_each_shot_has_its_own_distance():
    near, far = estimate_distances([shot([0.3, 0.4, 0.5], metres) for metres in (0.35, 4)])
    assert near < 450 < 1500 < far


@pytest.mark.parametrize("reading", [-1e4, 0, 1e4])
def test_any_reading_gives_a_possible_distance(reading):
    shots = [shot([0.5], 1, own_asymmetry=reading), shot([0], 1, -reading), DistanceEvidence()]
    assert all(280 <= distance <= 10_000 for distance in estimate_distances(shots))
