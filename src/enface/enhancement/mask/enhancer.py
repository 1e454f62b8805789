"""The mask network as an enhancer."""

from collections.abc import Mapping
from pathlib import Path
from typing import Self

import numpy as np

from enface.clip import Clip
from enface.core.arrays import Floats, ramp
from enface.core.progress import Progress
from enface.enhancement.enhancer import Claim, Hearing, Lips
from enface.enhancement.mask.choosing import choose_voice, listen, unexplained
from enface.enhancement.mask.gating import own_turns, picture_counts
from enface.enhancement.mask.inference import slide
from enface.enhancement.mask.learning import LearnedVoices, learn_voices
from enface.enhancement.mask.network import BINS, STFT, MaskNetwork
from enface.enhancement.mask.rules import REMOVAL
from enface.enhancement.solos import Solo
from enface.enhancement.spectrum import Spectrum, first_bins, power_of
from enface.face.lips.features import VisualFeatures
from enface.face.lips.measures import LIP_MEASURES
from enface.face.tracking.people import Person
from enface.learning.store import load_model
from enface.timeline.turns import overlap_nearby, two_voices


class MaskEnhancer:
    """It knows a voice by its lips, or by its sound too if that has been `learned`.

    Learning starts from the network in the file `learner`.
    """

    stft = STFT
    features = LIP_MEASURES

    def __init__(
        self, network: MaskNetwork, learner: Path, learned: LearnedVoices | None = None
    ) -> None:
        self._learner = learner
        self._network, self.learned, self.views = network, learned, network.views

    def watch(self, clip: Clip, person: Person) -> VisualFeatures:
        return clip.lips(person)

    def having_learned(self, solos: Mapping[int, Solo], progress: Progress) -> Self:
        """An enhancer for one recording, in which these people speak alone."""
        start = load_model(self._learner, MaskNetwork)
        learned = learn_voices(start, self._network, solos, progress)
        return type(self)(self._network, self._learner, learned)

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
        rival = ramp(heard[0].second_voice, *REMOVAL.second_voice_chance)
        if not (answers or self.learned):
            return Hearing(voices, rival, {})
        whole = listen(spectrum)
        rival = rival * ramp(overlap_nearby(whole.overlap)[:frames], *REMOVAL.least_overlap_chance)
        rival = np.maximum(rival, two_voices(whole.overlap)[:frames])
        if rival.any():
            rival = rival * unexplained(self._network, power, whole)

        claims = self.learned.claims(power, voices, people) if self.learned else {}
        for face in answers.keys() - claims.keys():
            answer, lips = answers[face], people[face]
            share = answer.share
            sure: Floats = np.ones(frames)
            if (rival * lips.seen).any():  # choosing is costly, and a lone voice needs none
                share, sure, answer = choose_voice(self._network, low, lips, answer)
            # A listener has no voice to choose.
            turn = own_turns(answer.talking)
            share = answer.share + turn[:, None] * (share - answer.share)
            counts = picture_counts(answer.talking, answer.mismatch, lips.seen)
            claims[face] = Claim(share, turn, counts * (1 - turn + turn * sure), counts)
        return Hearing(voices, rival, claims)
