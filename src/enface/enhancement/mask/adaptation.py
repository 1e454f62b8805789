"""Learning a recording's voices from the stretches in which each is alone.

A copy of the network is fine-tuned on mixtures of those stretches. It also gets a code for each
voice, so that it knows a person whose lips are not seen. Nothing is stored.
"""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import permutations
from typing import Any

import numpy as np
import torch
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from enface.core.arrays import Floats, ramp
from enface.core.progress import Progress, counted
from enface.enhancement.enhancer import Lips, Separated
from enface.enhancement.enrolment import Enrolment
from enface.enhancement.mask.inference import slide
from enface.enhancement.mask.mixtures import AugmentedEnrolment, error_db, training_batch
from enface.enhancement.mask.network import BINS, FRAME_RATE, STFT, MaskNetwork
from enface.enhancement.spectrum import Spectrum, power_of

_MOST_STEPS = 500
_STEPS_PER_SECOND = 10  # of enrolment audio
_BATCH_SIZE = 6
_WARMUP_STEPS = 5
_LEARNING_RATE = 5e-4
_CODE_LEARNING_RATE = 0.05  # higher, because the codes start at random
_HELD_OUT_SHARE = 0.12  # of the enrolment audio, for validation
_LEAST_HELD_OUT_FRAMES = 100
# A voice is known without its lips if it then keeps this share of its own speech, and removes this
# share of each other voice's.
_KNOWN_SHARE = 0.75
# As the sum of all voices' shares falls from the first value to the second, the separation goes
# from unsure to sure. A high sum means that two voices claim the same sound.
_CONFLICT_SUMS = (1.7, 1.4)
_LEAST_SUM = 0.5  # shares that add up to this or more are scaled to add up to 1
_SYLLABLE_FRAMES = 6
_NEARBY_FRAMES = 50
_TALKING_SHARE = (0.4, 0.7)  # of a syllable's amplitude

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class LearnedVoices:
    """A tuned `network`, and each voice's code. Those `known_by_ear` need no lips."""

    network: MaskNetwork
    codes: Mapping[int, torch.Tensor]
    known_by_ear: frozenset[int] = frozenset()

    def share(self, face: int, power: Floats, lips: Lips) -> Floats:
        return slide(self.network, power, *lips, voice=self.codes[face]).share

    def separate(
        self, power: Floats, voices: Floats, people: Mapping[int, Lips]
    ) -> dict[int, Separated]:
        """Separate all of the learned voices together."""
        lips = {face: people.get(face, Lips.unseen(len(power))) for face in self.codes}
        shares = {face: self.share(face, power, own) for face, own in lips.items()}
        total, speech = sum(shares.values()), power * voices**2

        def weighed(values: Floats, frames: float) -> Floats:
            part, whole = (
                gaussian_filter1d(p.sum(axis=1), frames) for p in (speech * values, speech)
            )
            return part / (whole + 0.003 * whole.mean() + 1e-20)

        separated, agreed = {}, ramp(weighed(np.asarray(total), FRAME_RATE / 2), *_CONFLICT_SUMS)
        for face, own in lips.items():
            share = shares[face] / np.maximum(total, _LEAST_SUM)
            sure = agreed * (own.seen | (face in self.known_by_ear))
            talking = np.sqrt(weighed(share**2, _SYLLABLE_FRAMES))
            separated[face] = Separated(share, sure, ramp(talking, *_TALKING_SHARE))
        return separated


def learned_overlap(separated: Iterable[Separated], frames: int) -> Floats:
    """1 in the frames near which two of the learned voices are surely heard."""
    nearby = [
        maximum_filter1d(own.talking * own.sure, 2 * _NEARBY_FRAMES + 1)
        for own in separated
        if own.talking is not None
    ]
    return np.sort(nearby, axis=0)[-2] if len(nearby) > 1 else np.zeros(frames)


def learn_voices(
    start: MaskNetwork,
    untuned: MaskNetwork,
    enrolments: Mapping[int, Enrolment],
    progress: Progress,
) -> LearnedVoices | None:
    """Tune `start` in place. None unless it then beats `untuned` on held-out stretches."""
    parts = {
        face: enrolment.split(_HELD_OUT_SHARE, _LEAST_HELD_OUT_FRAMES)
        for face, enrolment in enrolments.items()
    }
    learned = _fine_tuned(start, {face: part[0] for face, part in parts.items()}, progress)
    held_out = {face: part[1] for face, part in parts.items()}
    gain, known = _gain(untuned, learned, held_out), _known_by_ear(learned, held_out)
    names = ", ".join(f"face {face}" if face > 0 else "off screen" for face in enrolments)
    if gain <= 0:
        logger.info("learning the voices (%s) did not help, and is not used", names)
        return None
    logger.info("learned the voices (%s): %.1f dB better on speech that was held out", names, gain)
    return LearnedVoices(learned.network, learned.codes, known)


@torch.enable_grad()
def _fine_tuned(
    network: MaskNetwork, enrolments: Mapping[int, Enrolment], progress: Progress
) -> LearnedVoices:
    network.requires_grad_().train()
    rng = np.random.default_rng(0)
    drawn = rng.normal(size=(len(enrolments), network.lip_width))
    codes = torch.tensor(
        drawn - drawn.mean(axis=0), dtype=torch.float32, device=network.device, requires_grad=True
    )
    groups: list[dict[str, Any]] = [
        {"params": network.parameters()},
        {"params": [codes], "lr": _CODE_LEARNING_RATE},
    ]
    optimizer = torch.optim.Adam(groups, _LEARNING_RATE, fused=True)
    steps = min(
        round(_STEPS_PER_SECOND * sum(enrolment.seconds for enrolment in enrolments.values())),
        _MOST_STEPS,
    )
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / _WARMUP_STEPS, 1 - step / steps)
    )
    voices = [AugmentedEnrolment(enrolment) for enrolment in enrolments.values()]
    for step in counted(range(steps), progress, "learning the voices", steps):
        targets = [(step * _BATCH_SIZE + k) % len(voices) for k in range(_BATCH_SIZE)]
        rivals = (targets + rng.integers(1, len(voices), _BATCH_SIZE)) % len(voices)
        pairs = ((voices[own], voices[other]) for own, other in zip(targets, rivals, strict=True))
        loss = error_db(network, training_batch(pairs, rng), codes[targets])
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 5.0)
        optimizer.step()
        schedule.step()
    return LearnedVoices(
        network.eval(), dict(zip(enrolments, codes.detach()[:, None], strict=True))
    )


def _gain(
    network: MaskNetwork, learned: LearnedVoices, enrolments: Mapping[int, Enrolment]
) -> float:
    """By how many decibels the tuned network's error is lower, for the voices that have a face."""
    gains = []
    for face, other in permutations(enrolments, 2):
        if face > 0:
            own = _spectrum(enrolments[face])
            mixture = own + np.resize(_spectrum(enrolments[other]), own.shape)
            power, lips = power_of(mixture), enrolments[face].lips.at(np.arange(len(own)))
            shares = slide(network, power, *lips).share, learned.share(face, power, lips)
            before, after = (power_of(share * mixture - own).sum() + 1e-9 for share in shares)
            gains.append(10 * np.log10(before / after))
    return float(np.mean(gains))


def _known_by_ear(learned: LearnedVoices, enrolments: Mapping[int, Enrolment]) -> frozenset[int]:
    known = set(enrolments)
    for speaker, enrolment in enrolments.items():
        power = power_of(_spectrum(enrolment))
        for face in enrolments:
            share = np.average(learned.share(face, power, Lips.unseen(len(power))), weights=power)
            if (share if face == speaker else 1 - share) < _KNOWN_SHARE:
                known.discard(face)
    return frozenset(known)


def _spectrum(enrolment: Enrolment) -> Spectrum:
    return STFT.analyse(enrolment.samples / (enrolment.samples.std() + 1e-9))[:, :BINS]
