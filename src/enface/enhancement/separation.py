"""Taking sound of any length apart with an enhancer."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d

from enface.core.arrays import Floats, Mask
from enface.enhancement.assignment import Removal, all_portions, own_portion
from enface.enhancement.enhancer import Enhancer, Lips
from enface.enhancement.spectrum import extend_gain, power_of
from enface.enhancement.stream import in_pieces
from enface.enhancement.talkers import Talker

_PIECE_SECONDS = 30  # of sound that is processed at a time
_MARGIN_SECONDS = 6  # of context on each side of a piece
_PAUSE_FRAMES = 25  # a shorter pause counts as a part of the speech around it
_SILENT_SHARE = 0.02  # of the mean power


class Parts(NamedTuple):
    """Each person's voice as it is `kept`, the `noise`, and `others`, which add up to the input.

    All have the shape (channels, samples). `unsure` marks the samples in which a person's voice
    could not be told from another.
    """

    kept: dict[int, Floats]
    noise: Floats
    others: Floats
    unsure: dict[int, Mask]


def separate(
    enhancer: Enhancer,
    blocks: Iterable[Floats],
    talkers: Mapping[int, Talker],
    *,
    rate: int,
    start: float = 0.0,
    removal: Removal | None = None,
    only: int | None = None,
) -> Iterator[Parts]:
    """Separate (channels, samples) blocks whose first sample lies at `start` on the talkers' clock.

    The voice of `only` one of them is kept, or else that of each. All channels get the same gains,
    which keeps a voice's place between them.
    """
    stft, wanted = enhancer.stft.at_rate(rate), removal or Removal()
    faces = list(talkers) if only is None else [only]

    def stacked_parts(samples: Floats, position: int) -> Floats:
        samples = np.nan_to_num(samples, posinf=0, neginf=0)
        spectrum, (channels, length) = stft.analyse(samples), samples.shape
        powers = power_of(spectrum)
        power = powers.mean(axis=0)
        # A plain mean of the channels could cancel the voice.
        loudest = spectrum[powers.sum(axis=(1, 2)).argmax()]
        mono = np.sqrt(power) * np.exp(1j * np.angle(loudest))
        seconds = start + (position + stft.hop * np.arange(len(power))) / rate
        hearing = enhancer.hear(mono, {f: Lips(*t.visual.at(seconds)) for f, t in talkers.items()})
        activities = {face: talkers[face].activity_at(seconds) for face in faces}
        if only is None:
            portions = all_portions(hearing, activities)
        else:
            portions = {only: own_portion(hearing, only, activities[only], wanted)}

        def sound(gain: Floats) -> Floats:
            return stft.synthesise(spectrum * gain.astype(np.float32), length)

        # By their share of each band's power, the gains of several people could add up to more.
        voices = extend_gain(hearing.voices, power)
        own = [extend_gain(hearing.voices * portions[face].share, power) for face in faces]
        scale = voices / np.maximum(sum(own), voices + 1e-12)
        stacked = np.zeros((len(faces) + 2, channels + 1, length), np.float32)
        stacked[-2, 1:] = wanted.strength * sound(1 - voices)
        stacked[-1, 1:] = wanted.strength * sound(voices - scale * sum(own))
        is_speech = _is_audible((power * voices**2).sum(axis=1))
        for place, (face, gain) in enumerate(zip(faces, own, strict=True)):
            stacked[place, 0] = (portions[face].is_unsure & is_speech).repeat(stft.hop)[:length]
            if only is not None:
                stacked[place, 1:] = samples - stacked[-2, 1:] - stacked[-1, 1:]
            else:
                left = (1 - wanted.strength) * samples / len(faces)
                stacked[place, 1:] = wanted.strength * sound(scale * gain) + left
        return stacked.reshape(-1, length)

    size, margin = _PIECE_SECONDS * rate, _MARGIN_SECONDS * rate
    for piece in in_pieces(blocks, stacked_parts, size=size, margin=margin):
        *people, noise, others = np.split(piece, len(faces) + 2)
        kept = {face: own[1:] for face, own in zip(faces, people, strict=True)}
        unsure = {face: own[0] > 0.5 for face, own in zip(faces, people, strict=True)}
        yield Parts(kept, noise[1:], others[1:], unsure)


def cleaned(
    enhancer: Enhancer,
    channels: Floats,
    talker: Talker,
    *,
    rate: int,
    removal: Removal | None = None,
) -> Floats:
    """What `separate` keeps of a (channels, samples) array, for face 1."""
    parts = separate(enhancer, [channels], {1: talker}, rate=rate, removal=removal, only=1)
    return np.concatenate([channels[:, :0], *(part.kept[1] for part in parts)], axis=1)


def _is_audible(power: Floats) -> Mask:
    """Whether a frame lies in or beside speech."""
    return maximum_filter1d(power, _PAUSE_FRAMES) > _SILENT_SHARE * power.mean()
