"""The mask network as an enhancer."""

from collections.abc import Mapping
from pathlib import Path
from typing import Self

import numpy as np

from enface.clip import Clip
from enface.core.arrays import ramp
from enface.core.progress import Progress
from enface.enhancement.enhancer import Hearing, Lips
from enface.enhancement.enrolment import Enrolment
from enface.enhancement.mask.adaptation import LearnedVoices, learn_voices, learned_overlap
from enface.enhancement.mask.choosing import choose_voice, separable_overlap
from enface.enhancement.mask.inference import slide
from enface.enhancement.mask.network import BINS, STFT, MaskNetwork
from enface.enhancement.mask.rules import REMOVAL
from enface.enhancement.spectrum import Spectrum, first_bins, power_of
from enface.face.lips.features import VisualFeatures
from enface.face.lips.measures import LIP_MEASURES
from enface.face.tracking.people import Person
from enface.learning.store import load_model


class MaskEnhancer:
    """It knows a voice by its lips, or by its sound too if that has been `learned`.

    Learning starts from the network in the file `learner`.
    """

    stft = STFT
    features = LIP_MEASURES

    def __init__(
        self, network: MaskNetwork, learner: Path, learned: LearnedVoices | None = None
    ) -> None:
        self.learner: Path | None = learner
        self._network, self.learned, self.views = network, learned, network.views

    def watch(self, clip: Clip, person: Person) -> VisualFeatures:
        return clip._lips(person)

    def having_learned(self, enrolments: Mapping[int, Enrolment], progress: Progress) -> Self:
        """An enhancer for one recording, in which these people speak alone."""
        assert self.learner is not None
        start = load_model(self.learner, MaskNetwork).to(self._network.device)
        learned = learn_voices(start, self._network, enrolments, progress)
        return type(self)(self._network, self.learner, learned)

    def hear(self, spectrum: Spectrum, people: Mapping[int, Lips]) -> Hearing:
        low, frames = first_bins(spectrum, BINS), len(spectrum)
        power = power_of(low)
        answers = {
            face: slide(self._network, power, *lips)
            for face, lips in people.items()
            if lips.seen.any()
        }
        heard = list(answers.values()) or [slide(self._network, power, *Lips.unseen(frames))]
        voices = np.mean([answer.voices for answer in heard], axis=0)
        overlap = ramp(heard[0].second_voice, *REMOVAL.second_voice_chance)
        if not (answers or self.learned):
            return Hearing(voices, overlap, {})
        overlap = separable_overlap(self._network, spectrum, overlap)
        if not overlap.any():  # separation is costly, and a lone voice needs none
            return Hearing(voices, overlap, {})
        separated = self.learned.separate(power, voices, people) if self.learned else {}
        overlap = np.maximum(overlap, learned_overlap(separated.values(), frames))
        for face in answers.keys() - separated.keys():
            separated[face] = choose_voice(self._network, low, people[face], answers[face])
        return Hearing(voices, overlap, separated)
