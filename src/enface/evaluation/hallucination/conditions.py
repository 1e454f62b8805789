"""What an experiment varies, and the trials that each condition makes of a split."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from enface.core.arrays import Image
from enface.core.errors import InputError, UsageError
from enface.evaluation.hallucination.datasets import Dataset, Photo, Split
from enface.hallucination.gallery.store import Gallery
from enface.hallucination.imaging.blur import make_camera
from enface.hallucination.imaging.camera import Camera
from enface.hallucination.pictures import to_bytes


@dataclass(frozen=True)
class Condition:
    """How probes are degraded, and what the gallery holds.

    `photos` is the most that each person has in it, or 0 for all. With `strangers`, each probe's
    own person is taken out.
    """

    scale: int
    blur: str
    noise: float
    photos: int
    strangers: bool

    @cached_property
    def camera(self) -> Camera:
        """The camera that shrinks the probes. Every solver is told of it, but none of the noise."""
        return make_camera(self.scale, self.blur)

    def __str__(self) -> str:
        parts = [
            f"x{self.scale}",
            f"blur {self.blur}" * (self.blur != "0"),
            f"noise {self.noise:g}" * bool(self.noise),
            f"gallery of {self.photos} a person" * bool(self.photos),
            "strangers" * self.strangers,
        ]
        return ", ".join(filter(None, parts))


def sweep(
    scales: Sequence[int],
    blurs: Sequence[str],
    noises: Sequence[float],
    photos: Sequence[int],
    strangers: bool,
) -> list[Condition]:
    """The condition of every list's first value, and then one change to it at a time."""
    if min(photos) < 0 or not all(0 <= noise <= 100 for noise in noises):
        raise UsageError("`photos` cannot be below 0, and `noise_levels` must be from 0 to 100")
    base = Condition(scales[0], blurs[0], noises[0], photos[0], False)
    conditions = [
        *(replace(base, scale=scale) for scale in scales),
        *(replace(base, blur=blur) for blur in blurs),
        *(replace(base, noise=noise) for noise in noises),
        *(replace(base, photos=count) for count in photos),
        replace(base, strangers=strangers),
    ]
    return [condition for condition in dict.fromkeys(conditions) if condition.camera]


@dataclass(frozen=True)
class Trial:
    """One probe: the truth, the input, and its gallery as crops and, if asked for, as meshes."""

    probe: Photo
    truth: Image
    tiny: Image
    crops: Gallery
    meshes: Gallery | None


def trials(
    dataset: Dataset,
    split: Split,
    condition: Condition,
    meshes: Gallery | None,
    tiny_height: int | None,
    seed: int,
) -> Iterator[Trial]:
    """Degrade each probe of a split, and choose its gallery."""
    counts: Counter[str] = Counter()
    photos = []
    for photo in split.gallery:
        counts[photo.person] += 1
        if counts[photo.person] <= (condition.photos or len(split.gallery)):
            photos.append(photo)
    sharp = np.stack([dataset.sharp(photo, condition.scale, tiny_height) for photo in photos])
    crops = Gallery.of_crops([p.name for p in photos], [p.person for p in photos], sharp)
    rng = np.random.default_rng(seed)
    for probe in split.probes:
        truth = dataset.sharp(probe, condition.scale, tiny_height)
        shrunk = condition.camera.shrink(truth)
        tiny = to_bytes(shrunk + rng.normal(0, condition.noise, shrunk.shape))
        names = {p.name for p in photos if not condition.strangers or p.person != probe.person}
        yield Trial(probe, truth, tiny, _only(crops, names), meshes and _only(meshes, names))


def _only(gallery: Gallery, names: set[str]) -> Gallery:
    chosen = [number for number, name in enumerate(gallery.photos) if name in names]
    if not chosen:
        raise InputError("no photo is left for the gallery; strangers need two people or more")
    return gallery if len(chosen) == len(gallery) else gallery.select(chosen)
