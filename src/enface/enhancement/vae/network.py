"""The priors of clean speech: A-VAE (Leglaive et al., 2018) and AV-CVAE (Sadeghi et al., 2020)."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from enface.enhancement.spectrum import Stft
from enface.learning.store import StoredModel

STFT = Stft(hop=256, overlap=4)
BINS = 513
LATENT_SIZE = 32
VISUAL_SIZE = 128
HIDDEN_SIZE = 128
POWER_FLOOR = 1e-6  # of a spectrum whose mean power is one

# The share of the loss that decodes samples of the prior, without which the lips are ignored.
_PRIOR_WEIGHT = 0.1


class Gaussian(NamedTuple):
    """Independent normal distributions over the last axis."""

    mean: Tensor
    log_variance: Tensor

    def sample(self, generator: torch.Generator | None = None) -> Tensor:
        noise = torch.empty_like(self.mean).normal_(generator=generator)
        return self.mean + noise * (0.5 * self.log_variance).exp()

    def divergence_from(self, other: "Gaussian") -> Tensor:
        """KL(self || other)."""
        log_ratio = self.log_variance - other.log_variance
        distance = (self.mean - other.mean).square() * (-other.log_variance).exp()
        return 0.5 * (log_ratio.exp() + distance - log_ratio - 1).sum(-1)


def itakura_saito(power: Tensor, log_variance: Tensor) -> Tensor:
    """The divergence, summed over bins: the negative log likelihood, up to a constant."""
    log_ratio = power.log() - log_variance
    return (log_ratio.exp() - log_ratio - 1).sum(-1)


class SpeechVae(StoredModel):
    """A frame's spectrum is complex normal, with a variance decoded from a latent and the lips.

    `variant` says what the `features` numbers of a video frame are: none for "a-vae", pixels for
    "av-cvae", and the output of the lip reader's trunk for "res-av-cvae". `trunk` is that
    trunk's fingerprint.
    """

    architecture = "vae"

    def __init__(self, *, variant: str, features: int, trunk: str = "") -> None:
        super().__init__(variant=variant, features=features, trunk=trunk)
        self.variant, self.features, self.trunk = variant, features, trunk
        self.embedding_size = visual = VISUAL_SIZE if features else 0
        self.encoder = _perceptron(BINS + visual, 2 * LATENT_SIZE)
        self.decoder = _perceptron(LATENT_SIZE + visual, BINS)
        if features:
            self.see = nn.Sequential(
                nn.BatchNorm1d(features, affine=False),
                nn.Dropout(0.2),
                nn.Linear(features, VISUAL_SIZE),
                nn.ReLU(),
                nn.Linear(VISUAL_SIZE, VISUAL_SIZE),
                nn.Tanh(),
            )
            self.lips_prior = nn.Linear(VISUAL_SIZE, 2 * LATENT_SIZE)

    def embed(self, features: Tensor) -> Tensor:
        """v: (frames, 128), or (frames, 0) without video. Zeros stand for a face not seen."""
        return self.see(features) if self.features else features

    def prior(self, lips: Tensor) -> Gaussian:
        """p(z | v)."""
        both = (
            self.lips_prior(lips) if self.features else lips.new_zeros(len(lips), 2 * LATENT_SIZE)
        )
        return Gaussian(*both.chunk(2, -1))

    def encode(self, power: Tensor, lips: Tensor) -> Gaussian:
        """q(z | s, v)."""
        level = (power.log() + 5) / 4
        return Gaussian(*self.encoder(torch.cat([level, lips], -1)).chunk(2, -1))

    def decode(self, latent: Tensor, lips: Tensor) -> Tensor:
        """log σ(z, v)."""
        return 2 * self.decoder(torch.cat([latent, lips], -1)) - 3

    def loss(self, power: Tensor, lips: Tensor) -> Tensor:
        """The negative evidence bound of a frame, averaged."""
        posterior, prior = self.encode(power, lips), self.prior(lips)
        bound = itakura_saito(power, self.decode(posterior.sample(), lips))
        bound = bound + posterior.divergence_from(prior)
        if not self.features:
            return bound.mean()
        from_lips = itakura_saito(power, self.decode(prior.sample(), lips))
        return torch.lerp(bound, from_lips, _PRIOR_WEIGHT).mean()


def relative_power(power: Tensor) -> Tensor:
    """A recording's power spectrum at the level that the models know."""
    return power / (power.mean() + 1e-20) + POWER_FLOOR


def _perceptron(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, HIDDEN_SIZE), nn.Tanh(), nn.Linear(HIDDEN_SIZE, outputs))
