"""Which face in view is saying a stretch of speech."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from enface.core.arrays import Floats
from enface.timeline.diarization import Voices
from enface.timeline.face_tracks import FaceTrack
from enface.timeline.rules import UTTERANCES


class ActiveSpeaker(NamedTuple):
    """A `face`, the probability that its lips say the speech, and how late that is heard."""

    face: int | None = None
    sync: float = 0.0
    delay: float = 0.0


def active_speaker(
    steps: slice, speech: Floats, voices: Voices, tracks: Sequence[FaceTrack]
) -> ActiveSpeaker:
    """The likeliest of the faces whose lips are seen in some steps. `speech` is for every step.

    The speech must be in that face's voice, and in a shot whose lips say that voice. Its own few
    seconds of lips can then only speak against it.
    """
    spoken = np.zeros(len(speech), np.float32)
    spoken[steps] = 1
    mix = speech[steps] @ voices.chances[steps] / (speech[steps].sum() + 1e-9)
    found: dict[int, list[tuple[float, float, float]]] = defaultdict(list)
    owned = voices.owners.max(axis=1, initial=0).clip(0, 1)
    sure = mix * expit(logit(owned) - UTTERANCES.dubbing_margin) / (owned + 1e-9)
    for track, says in zip(tracks, voices.says.T, strict=True):
        if track.steps.stop <= steps.start or steps.stop <= track.steps.start:
            continue
        seen = float((spoken * speech)[track.steps] @ track.expected(track.seen))
        if seen > 0.5:
            others = (voices.chances @ says) * (1 - spoken)
            with_it, without = (
                np.logaddexp.reduce(track.lag_scores(weights))
                for weights in (others + spoken, others)
            )
            sync = sure @ says * expit(with_it - without + logit(UTTERANCES.says_chance))
            found[track.face].append((seen, sync, track.delay_seconds(others + spoken)))
    best = ActiveSpeaker()
    for face, parts in found.items():  # a long shot has several tracks
        weights, syncs, delays = np.array(parts).T
        sync = float(np.average(syncs, weights=weights))
        if sync >= best.sync:
            best = ActiveSpeaker(face, sync, float(delays[weights.argmax()]) if sync > 0.5 else 0.0)
    return best
