"""Variational EM for `o ~ Nc(0, g σ(z, v) + W H)`, and the Wiener filter. Frames are rows."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from enface.core.arrays import Floats
from enface.enhancement.spectrum import first_bins
from enface.enhancement.vae.network import BINS, Gaussian, SpeechVae, relative_power

RANK = 8
_ITERATIONS = 40
_STEP_SIZE = 0.05
_POSTERIOR_SAMPLES = 8
_TINY = 1e-12


@dataclass
class Mixture:
    """The parameters fitted to each recording: the noise's H and W, and the speech's gain g."""

    activations: Tensor
    spectra: Tensor
    gain: Tensor

    def variance(self, speech: Tensor) -> Tensor:
        return torch.addmm(self.gain * speech + _TINY, self.activations, self.spectra)

    def fit_noise(self, power: Tensor, speech: Tensor) -> None:
        """The M-step of H and W: multiplicative updates, which cannot lower the likelihood."""
        above, below = self._gradient_parts(power, speech)
        self.activations *= _root_ratio(above @ self.spectra.T, below @ self.spectra.T)
        above, below = self._gradient_parts(power, speech)
        self.spectra *= _root_ratio(self.activations.T @ above, self.activations.T @ below)

    def fit_gain(self, power: Tensor, speech: Tensor) -> None:
        """The M-step of g."""
        above, below = self._gradient_parts(power, speech)
        self.gain *= _root_ratio((above * speech).sum(1), (below * speech).sum(1))[:, None]

    def _gradient_parts(self, power: Tensor, speech: Tensor) -> tuple[Tensor, Tensor]:
        inverse = self.variance(speech).reciprocal()
        return power * inverse * inverse, inverse


def wiener_gain(vae: SpeechVae, spectrum_power: Floats, embedding: Floats) -> Floats:
    """The posterior mean of the Wiener gain, (frames, 513), for a noisy power spectrum."""
    generator = torch.Generator().manual_seed(0)
    power = relative_power(torch.from_numpy(first_bins(spectrum_power, BINS).astype(np.float32)))
    lips = torch.from_numpy(embedding)
    with torch.no_grad():
        prior = vae.prior(lips)
        posterior = Gaussian(*(part.clone().requires_grad_() for part in vae.encode(power, lips)))
    mixture = Mixture(
        activations=(0.5 + torch.rand(len(power), RANK, generator=generator)) / RANK,
        spectra=(0.5 + torch.rand(RANK, BINS, generator=generator)) * power.mean(0),
        gain=torch.full((len(power), 1), 0.5),
    )
    optimizer = torch.optim.Adam(posterior, lr=_STEP_SIZE)
    for iteration in range(_ITERATIONS):
        # The E-step moves q(z), which the encoder proposed, up the evidence bound.
        with torch.enable_grad():
            speech = vae.decode(posterior.sample(generator), lips).exp()
            variance = mixture.variance(speech)
            misfit = (variance.log() + power / variance).sum()
            optimizer.zero_grad()
            (misfit + posterior.divergence_from(prior).sum()).backward(inputs=list(posterior))
        optimizer.step()
        mixture.fit_noise(power, speech.detach())
        if iteration >= _ITERATIONS // 2:  # any earlier, and g lets the speech take the noise
            mixture.fit_gain(power, speech.detach())
    total = torch.zeros_like(power)
    with torch.no_grad():
        for _ in range(_POSTERIOR_SAMPLES):
            speech = vae.decode(posterior.sample(generator), lips).exp()
            total += mixture.gain * speech / mixture.variance(speech)
    return (total / _POSTERIOR_SAMPLES).numpy()


def _root_ratio(above: Tensor, below: Tensor) -> Tensor:
    return ((above + _TINY) / (below + _TINY)).sqrt()
