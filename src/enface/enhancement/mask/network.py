"""The mask network: convolutions at 50 frames a second around recurrent layers at 25."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from enface.enhancement.mask.harmonics import LOW_BINS, Harmonics, salience
from enface.enhancement.spectrum import Stft
from enface.face.lips.measures import LIP_MEASURES
from enface.learning.layers import ConvBlock
from enface.learning.store import StoredModel

STFT = Stft(hop=320, overlap=2)
FRAME_RATE = 50
BINS = 288  # to 7.2 kHz; above that, 16 kHz recordings differ by their codec
WINDOW_FRAMES = 150


class Masks(NamedTuple):
    """What the network says about a batch of windows."""

    voices: Tensor
    """(batch, frames, bins): the gain that keeps every voice and drops the noise."""
    share: Tensor
    """(batch, frames, bins): the part of `voices` that is the seen person's."""
    talking: Tensor
    """(batch, frames): log odds that the seen person is heard."""
    mismatch: Tensor
    """(batch,): log odds that the lips say something that is not in the sound."""
    second_voice: Tensor
    """(batch,): log odds, from the sound alone, that more than one voice is heard."""
    pitches: Tensor
    """(batch, frames, 2, pitches): log odds of the seen voice's pitch, and of its rival's."""


class RecurrentBlock(nn.Module):
    """Follows a voice forwards and backwards through the window."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.lstm = nn.LSTM(width, width // 2, batch_first=True, bidirectional=True)
        self.out = nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.out(self.lstm(self.norm(x))[0])


class AttentionBlock(nn.Module):
    """Lets a frame consult those in which the lips left no doubt whose voice is whose."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.project, self.out = nn.Linear(width, 3 * width // 2), nn.Linear(width // 2, width)
        nn.init.zeros_(self.out.weight)

    def forward(self, x: Tensor) -> Tensor:
        query, key, value = self.project(self.norm(x)).unflatten(-1, (3, 2, -1)).unbind(2)
        scores = torch.einsum("bthc,bshc->bhts", query, key) * query.shape[-1] ** -0.5
        return x + self.out(torch.einsum("bhts,bshc->bthc", scores.softmax(-1), value).flatten(2))


class Fusion(nn.Module):
    """Adds the lips to the sound, with products of the two that measure their agreement."""

    def __init__(self, width: int, lip_width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.heard, self.seen = nn.Linear(width, lip_width), nn.Linear(lip_width, lip_width)
        self.out = nn.Linear(2 * lip_width, width)

    def forward(self, sound: Tensor, lips: Tensor) -> Tensor:
        agreement = self.heard(self.norm(sound)) * self.seen(lips)
        return sound + self.out(torch.cat([lips, agreement], -1))


class MaskNetwork(StoredModel):
    """Tells noise, the seen voice and other voices apart in windows of three seconds."""

    architecture = "mask"

    def __init__(self, *, width: int = 256, lip_width: int = 96) -> None:
        super().__init__(width=width, lip_width=lip_width)
        self.lip_width = lip_width
        self.hear, self.hear_mean = nn.Linear(2 * BINS, width), nn.Linear(BINS, width)
        self.encode = nn.Sequential(ConvBlock(width), ConvBlock(width, 2))
        self.see = nn.Sequential(
            nn.Linear(2 * (2 * LIP_MEASURES + 1), lip_width),
            ConvBlock(lip_width),
            ConvBlock(lip_width, 2),
            nn.LayerNorm(lip_width),
        )
        self.halve, self.double_up = nn.Linear(2 * width, width), nn.Linear(width, 2 * width)
        self.fuse = nn.ModuleList(Fusion(width, lip_width) for _ in range(2))
        self.follow = nn.ModuleList(RecurrentBlock(width) for _ in range(2))
        self.attend = AttentionBlock(width)
        self.judge = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 2))
        self.count = nn.Sequential(
            nn.Linear(width, width // 2),
            RecurrentBlock(width // 2),
            AttentionBlock(width // 2),
            ConvBlock(width // 2),
            nn.LayerNorm(width // 2),
            nn.Linear(width // 2, 1),
        )
        self.decode = nn.Sequential(ConvBlock(width, 2), ConvBlock(width), nn.LayerNorm(width))
        self.out = nn.Linear(width, 4 * BINS)
        nn.init.zeros_(self.out.weight)
        self.harmonics = Harmonics(width)

    def forward(
        self, power: Tensor, lips: Tensor, seen: Tensor, voice: Tensor | None = None
    ) -> Masks:
        """Take (batch, frames, ...) power, lip measures, and 0 or 1 for whether they are known.

        The number of frames is even. The sound's level and the lips' rest shape do not matter.
        `voice` is added to what is seen: a (batch, lip_width) code of whose voice is wanted.
        """
        relative = power / (power.mean((1, 2), keepdim=True) + 1e-20)
        level = (relative + 1e-6).log() / 3
        mean = level.mean(1, keepdim=True)
        contrast = level - mean
        root = relative.sqrt().sqrt()
        evidence = salience(root) / (root[..., None, :LOW_BINS].mean(-1, keepdim=True) + 0.1)
        heard = self.hear(torch.cat([contrast, root - 0.4], -1))
        heard = heard + self.harmonics.hear(evidence.flatten(2))
        fine = self.encode(heard + self.hear_mean(mean + 1.5))

        motion = self.see(_in_pairs(_lip_inputs(lips, seen)))
        motion = motion if voice is None else motion + voice[:, None]
        coarse = self.halve(_in_pairs(fine))
        second_voice = self.count(coarse).float().mean((1, 2))
        coarse = self.follow[0](self.fuse[0](coarse, motion))
        coarse = self.follow[1](self.fuse[1](self.attend(coarse), motion))
        talking, mismatch = self.judge(coarse).float().unbind(-1)

        fine = self.decode[0](fine + self.double_up(coarse).reshape(fine.shape))
        pitches = self.harmonics.pick(fine, evidence)
        chances = pitches.softmax(-1)
        decoded = self.decode[1:](fine + self.harmonics.recall(4 * chances.flatten(2)))
        offset, slope = self.out(decoded).unflatten(-1, (2, 2, BINS)).unbind(2)
        # The slope hands each bin its own level, a detail too fine for the layers between.
        logits = torch.addcmul(offset, slope, contrast[:, :, None].to(slope.dtype))
        logits[..., :LOW_BINS] += self.harmonics.combs(decoded, chances)
        voices, share = logits.float().sigmoid().unbind(2)
        talking = talking.repeat_interleave(2, 1)
        return Masks(voices, share, talking, mismatch.mean(1), second_voice, pitches)


def _in_pairs(frames: Tensor) -> Tensor:
    return frames.reshape(len(frames), -1, 2 * frames.shape[-1])


def _lip_inputs(lips: Tensor, seen: Tensor) -> Tensor:
    """The measures about their mean, their speeds, and `seen`."""
    seen = seen[..., None]
    count = seen.sum(1, keepdim=True).clamp(min=1)
    centred = (lips - (lips * seen).sum(1, keepdim=True) / count) * seen
    # Lively and sparing talkers are brought closer, but the jitter of still lips stays small.
    centred = centred / (centred.square().sum(1, keepdim=True) / count + 0.3).sqrt()
    speed = functional.pad(centred.diff(dim=1) * seen[:, 1:] * seen[:, :-1], (0, 0, 1, 0))
    return torch.cat([centred, 3 * speed, seen], -1)
