"""A VAE as an enhancer."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from enface.clip import Clip
from enface.core.errors import InputError
from enface.enhancement.enhancer import Hearing, Lips
from enface.enhancement.spectrum import Spectrum, power_of
from enface.enhancement.vae.em import wiener_gain
from enface.enhancement.vae.features import MouthEncoder
from enface.enhancement.vae.network import STFT, SpeechVae
from enface.face.lips.features import VisualFeatures
from enface.face.tracking.people import Person


class VaeEnhancer:
    """Its features are the VAE's visual embedding. `name` is the model's, for messages."""

    stft = STFT
    learner: Path | None = None

    def __init__(self, vae: SpeechVae, *, name: str) -> None:
        self._vae, self._encoder, self.features = vae, MouthEncoder(vae.variant), vae.embedding_size
        self.views = vae.views
        if (self._encoder.trunk, self._encoder.features) != (vae.trunk, vae.features):
            raise InputError(
                f"{name}: was trained on the trunk of another lip reader than the one that ships "
                "now; train it again"
            )

    @torch.no_grad()
    def watch(self, clip: Clip, person: Person) -> VisualFeatures:
        return VisualFeatures.join(
            replace(piece, features=self._vae.embed(torch.tensor(piece.features)).half().numpy())
            for piece in self._encoder.pieces(clip, clip.fit(person))
        )

    def hear(self, spectrum: Spectrum, people: Mapping[int, Lips]) -> Hearing:
        """It tells speech from noise, not voice from voice."""
        (lips,) = people.values()
        gain = wiener_gain(self._vae, power_of(spectrum), lips.features)
        return Hearing(gain, np.zeros(len(gain)), {})
