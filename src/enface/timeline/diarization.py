"""Who speaks in each step, by voice and by lips together.

Short stretches of speech are clustered into voices, and the lips say whose each voice is. A hidden
Markov model then gives every step to a voice, and the voices are estimated anew. This follows VBx
(Landini et al., 2022), with the lips as a second observation.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from enface.core.arrays import Floats, Ints, kernel
from enface.timeline.clustering import Groups, cluster, merge_gains
from enface.timeline.embedding import voice_posterior
from enface.timeline.face_tracks import FaceTrack
from enface.timeline.ownership import Faces
from enface.timeline.rules import OWNERS, TURNS, VOICES
from enface.timeline.steps import STEP_SECONDS, Steps

_SEED_STEPS = 10
_ROUNDS = 3
_LEAST_VOICE_SECONDS = 0.25


@dataclass(frozen=True)
class Voices:
    """The voices of a recording.

    Attributes
    ----------
    chances : ndarray, shape (steps, voices)
        That each is the main voice, if anyone speaks.
    owners : ndarray, shape (voices, faces)
        The probability that each face owns each voice.
    likely_owners : ndarray, shape (voices, faces)
        The same, allowing that a voice which nobody owns may be the same as one that a face does.
    says : ndarray, shape (voices, tracks)
        The probability that each track's lips are saying that voice's speech.
    groups : Groups
    """

    chances: Floats
    owners: Floats
    likely_owners: Floats
    says: Floats
    groups: Groups


def diarize(steps: Steps, tracks: Sequence[FaceTrack], faces: Faces) -> Voices:
    """Without speech, there are no voices."""
    spoken = np.flatnonzero(steps.speech > 0.5)
    if not len(spoken):
        return _described(np.zeros((len(steps.speech), 0), np.float32), steps, tracks, faces)
    seeds = _seeds(spoken)
    labels = cluster(_seed_groups(steps, tracks, spoken, seeds), faces)[seeds]
    chances = np.zeros((len(steps.speech), labels.max() + 1), np.float32)
    chances[spoken, labels] = 1
    voices = _described(chances, steps, tracks, faces)
    for _ in range(_ROUNDS):
        chances = _resegmented(voices, steps, tracks)
        seconds = steps.speech @ chances * STEP_SECONDS
        chances = chances[:, (seconds >= _LEAST_VOICE_SECONDS) | (seconds == seconds.max())]
        chances /= chances.sum(axis=1, keepdims=True) + 1e-12
        labels = cluster(_groups(chances, steps, tracks), faces)
        chances = chances @ np.eye(labels.max() + 1, dtype=np.float32)[labels]
        voices = _described(chances, steps, tracks, faces)
    same_speaker = expit(merge_gains(voices.groups, faces))
    by_likeness = (same_speaker[..., None] * voices.owners).max(axis=1)
    is_unowned = voices.owners.max(axis=1, keepdims=True, initial=0) <= 0.5
    return replace(voices, likely_owners=np.maximum(voices.owners, is_unowned * by_likeness))


def _seeds(spoken: Ints) -> Ints:
    """A number for each spoken step. Steps with one number are a second or less, with no pause."""
    runs = np.split(np.arange(len(spoken)), np.flatnonzero(np.diff(spoken) > 2) + 1)
    pieces = [p for run in runs for p in np.array_split(run, -(-len(run) // _SEED_STEPS))]
    return np.repeat(np.arange(len(pieces)), [len(piece) for piece in pieces])


def _seed_groups(steps: Steps, tracks: Sequence[FaceTrack], spoken: Ints, seeds: Ints) -> Groups:
    """`_groups` of very many, where a (steps, groups) array would be too large."""
    seconds = steps.voiced[spoken] * STEP_SECONDS
    starts = np.flatnonzero(np.diff(seeds, prepend=-1))
    evidence, seen = np.zeros((2, len(starts), len(tracks)), np.float32)
    for number, track in enumerate(tracks):
        own = slice(*np.searchsorted(spoken, [track.steps.start, track.steps.stop]))
        rows = spoken[own] - track.steps.start
        np.add.at(evidence[:, number], seeds[own], track.expected(track.evidence)[rows])
        np.add.at(seen[:, number], seeds[own], track.expected(track.seen)[rows] * STEP_SECONDS)
    vectors = np.add.reduceat(seconds[:, None] * steps.vectors[spoken], starts)
    return Groups(np.add.reduceat(seconds, starts), vectors, evidence, seen)


def _groups(chances: Floats, steps: Steps, tracks: Sequence[FaceTrack]) -> Groups:
    seconds = chances.T * steps.voiced * STEP_SECONDS
    evidence, seen = np.zeros((2, chances.shape[1], len(tracks)), np.float32)
    for number, track in enumerate(tracks):
        own = chances[track.steps].T
        evidence[:, number] = np.logaddexp.reduce(track.lag_scores(chances.T), axis=1)
        seen_speech = track.expected(track.seen) * steps.speech[track.steps]
        seen[:, number] = own @ seen_speech * STEP_SECONDS
    return Groups(seconds.sum(axis=1), seconds @ steps.vectors, evidence, seen)


def _described(chances: Floats, steps: Steps, tracks: Sequence[FaceTrack], faces: Faces) -> Voices:
    groups = _groups(chances, steps, tracks)
    owners = faces.chances(faces.log_odds(groups.evidence, groups.seen_seconds))
    chance = OWNERS.voice_over_chance
    says = owners @ faces.of_track.T * expit(groups.evidence + np.log((1 - chance) / chance))
    return Voices(chances, owners, owners, says, groups)


def _resegmented(voices: Voices, steps: Steps, tracks: Sequence[FaceTrack]) -> Floats:
    """(steps, voices) chances, given what is known of each voice."""
    means, variances = voice_posterior(voices.groups.means, voices.groups.seconds)
    precisions = 1 / (1 + variances)
    distances = (
        np.square(steps.vectors) @ precisions.T
        - 2 * steps.vectors @ (means * precisions).T
        + (means**2 * precisions - np.log(precisions)).sum(axis=1)
    )
    weights = steps.voiced * STEP_SECONDS / VOICES.window_seconds * VOICES.step_scale
    scores = -0.5 * weights[:, None] * distances
    for track, says in zip(tracks, voices.says.T, strict=True):
        scores[track.steps] += np.outer(track.expected(track.evidence), says)
    costs = np.interp(steps.speech, [0, 1], [TURNS.change_in_pause_cost, TURNS.change_cost])
    likelihoods = np.exp(scores - scores.max(axis=1, keepdims=True), dtype=np.float64)
    return forward_backward(likelihoods, expit(-costs)).astype(np.float32)


@kernel
def forward_backward(likelihoods: Floats, changes: Floats) -> Floats:
    """Each state's posterior. Before step t, any may take over with the chance `changes[t]`."""
    steps, states = likelihoods.shape
    posterior, belief = np.empty((steps, states)), np.full(states, 1 / states)
    for step in range(steps):
        belief = ((1 - changes[step]) * belief + changes[step] / states) * likelihoods[step]
        belief /= belief.sum()
        posterior[step] = belief
    later = np.full(states, 1 / states)
    for step in range(steps - 1, -1, -1):
        posterior[step] *= later
        posterior[step] /= posterior[step].sum()
        later = later * likelihoods[step]
        later = (1 - changes[step]) * later / later.sum() + changes[step] / states
    return posterior
