"""Who else is talking, where two voices are heard at once."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from enface.core.arrays import Floats
from enface.timeline.diarization import forward_backward
from enface.timeline.face_tracks import FaceTrack
from enface.timeline.ownership import Faces
from enface.timeline.rules import TURNS
from enface.timeline.steps import STEP_SECONDS


def second_faces(
    overlap: Floats, main: Floats, tracks: Sequence[FaceTrack], faces: Faces
) -> Floats:
    """(steps, faces): the probability that a face is the second of two who talk at once.

    `main` has the same shape, for the main voice. A mixture's embedding tells little, so this goes
    by the lips alone. Each face is held against someone who is not seen, in the last column.
    """
    if not (overlap.any() and faces.numbers):
        return np.zeros_like(main)
    scores, moving = np.zeros((2, len(overlap), len(faces.numbers) + 1))
    for track in tracks:
        column = faces.numbers.index(track.face)
        scores[track.steps, column] += track.expected(track.evidence)
        moving[track.steps, column] += track.expected(track.moving)
    scores += TURNS.moving_bonus_a_second * STEP_SECONDS * (2 * moving.clip(0, 1) - 1)
    scores[:, -1] = 0
    likelihoods = np.exp(scores * overlap[:, None], dtype=np.float64)
    changes = np.full(len(overlap), expit(-TURNS.change_cost))
    speaks = np.column_stack(
        [
            forward_backward(np.ascontiguousarray(likelihoods[:, [column, -1]]), changes)[:, 0]
            for column in range(len(faces.numbers))
        ]
    )
    others = speaks * (1 - main)
    room = 2 - np.minimum(main.sum(axis=1, keepdims=True), 1)  # the main voice may be no face's
    return overlap[:, None] * others / np.maximum(others.sum(axis=1, keepdims=True) / room, 1)
