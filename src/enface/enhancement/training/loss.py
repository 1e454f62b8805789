"""What the mask network is trained to do."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from enface.enhancement.mask.harmonics import LOW_BINS, salience
from enface.enhancement.mask.network import Masks
from enface.learning.loop import Batch


def error_decibels(gain: Tensor, batch: Batch, part: str) -> Tensor:
    """Each example's squared error in keeping `part`, against the mixture's energy.

    It levels off at -30 dB, so that easy examples leave the gradient to the hard ones.
    """
    power = batch["power"]
    error = (power * (gain - batch[part]).square()).sum((1, 2)) + batch[f"{part}_lost"]
    return 10 * (error / (power.sum((1, 2)) + 1e-9) + _floor(batch, part)).log10()


def mask_loss(masks: Masks, batch: Batch) -> Tensor:
    """Errors in decibels of both masks, and the cross entropy of the verdicts and pitches."""
    gain = masks.voices * masks.share
    # On square roots of magnitudes, quiet sounds count too, as they do for a listener.
    root = batch["power"].sqrt().sqrt()
    quiet = ((gain + 1e-4).sqrt() * root - batch["wanted_root"]).square().sum((1, 2))
    quiet = quiet / (root.square().sum((1, 2)) + 1e-9) + 3 * _floor(batch, "wanted")
    return (
        error_decibels(gain, batch, "wanted").mean()
        + 0.3 * error_decibels(masks.voices, batch, "voices").mean()
        + 3 * quiet.log10().mean()
        + 2 * cross_entropy(masks.talking, batch["talking"])
        + 2 * cross_entropy(masks.mismatch, batch["mismatch"])
        + 2 * cross_entropy(masks.second_voice, batch["second_voice"])
        + 1.5 * _pitch_loss(masks.pitches, batch)
    )


def _pitch_loss(pitches: Tensor, batch: Batch) -> Tensor:
    """Against the pitch that best explains each clean voice, where it is loud and periodic."""
    roots = torch.stack([batch["wanted_root"][..., :LOW_BINS], batch["rival_root"]], 2)
    fits = salience(roots).float().mean(3)
    best = fits.amax(-1, keepdim=True).clamp(min=1e-6)
    surprise = -((20 * fits / best).softmax(-1) * pitches.log_softmax(-1)).sum(-1)
    weights = best[..., 0].square()
    return ((weights * surprise).sum((1, 2)) / weights.sum((1, 2))).mean()


def _floor(batch: Batch, part: str) -> Tensor:
    """The error at which the loss levels off.

    It is higher where the target is silence, or else muting everything would give the lowest loss.
    """
    return 1e-3 + 1e-2 * (batch[f"{part}_root"].amax((1, 2)) == 0)
