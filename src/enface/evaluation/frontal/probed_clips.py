"""The clips that `evaluate views` probes: each kind of mouth view, with the sound and the yaw."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np

from enface.clip import Clip
from enface.core.arrays import Floats, Image
from enface.core.errors import InputError
from enface.core.tables import Row
from enface.datasets.example import Example
from enface.datasets.layouts.lrw import word_of_path
from enface.datasets.listing import list_media
from enface.datasets.manifest import finished_rows
from enface.datasets.mouths import read_mouths
from enface.datasets.prepared import PreparedCorpus, find_corpus
from enface.datasets.sounds import audible, read_clip_sound
from enface.evaluation.frontal import probes
from enface.face.render.settings import RECIPE_CENTRING, ViewSettings
from enface.face.render.views import FPS
from enface.face.tracking.footage import Source
from enface.face.tracking.people import Person
from enface.media.video import Video

_STORED = "corpus"
_RENDERED = {
    "usual crop": replace(ViewSettings.of("similarity"), centring=RECIPE_CENTRING),
    "enface": ViewSettings(),
    "enface, centred": ViewSettings(centring=RECIPE_CENTRING),
}
MOST_FRAMES = 250

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ProbedClip:
    """Its mouth `views` by kind, its 16 kHz sound, and its median absolute yaw, or NaN."""

    views: dict[str, Image]
    samples: Floats
    yaw: float


class RawClips:
    """A folder of videos with sound. `kinds` names the views that each gives."""

    def __init__(self, folder: Path) -> None:
        self.kinds, self.examples = list(_RENDERED), []
        for file in list_media(folder, "videos"):
            name = file.rpartition(".")[0]
            self.examples.append(Example(folder, file, name, person=_person_of(name)))

    def read(self, example: Example) -> ProbedClip:
        with Clip(example.path) as clip:
            samples = read_clip_sound(clip)
            return _rendered(clip, clip.choose(), samples)


class CorpusClips:
    """A prepared corpus. The usual crop can be made only while its source videos are at hand."""

    def __init__(self, corpus: PreparedCorpus) -> None:
        self._corpus = corpus
        self._rows = {row["clip"].removeprefix("./"): row for row in finished_rows(corpus.root)}
        self._source = corpus.source if corpus.source and corpus.source.is_dir() else None
        if self._source is None:
            message = "%s: its source videos are not at hand, so the usual crop cannot be made"
            logger.warning(message, corpus.root)
        self.kinds = [*_RENDERED, _STORED] if self._source else [_STORED]
        self.examples = []
        for example in corpus.examples:
            name = example.name.removeprefix("./")
            speaker = self._rows[name]["speaker"] if name in self._rows else ""
            self.examples.append(replace(example, name=name, person=speaker or _person_of(name)))

    def read(self, example: Example) -> ProbedClip:
        stored = read_mouths(example.path)[:MOST_FRAMES]
        samples = audible(self._corpus.layout.read_sound(example), example.path)
        if self._source is None:
            return ProbedClip({_STORED: stored}, samples, np.nan)
        if example.name not in self._rows:
            raise InputError(f"{example.path}: is not in the manifest")
        with Clip(_footage(self._source, self._rows[example.name]), fps=FPS) as clip:
            people = clip.faces("all").values()
            found = [_rendered(clip, person, samples) for person in people]
        # Face numbers hold for a whole recording only, so the stored views say who is meant.
        own = max(found, key=lambda one: _likeness(one.views, stored))
        return replace(own, views=own.views | {_STORED: stored})


def open_clips(folder: Path) -> RawClips | CorpusClips:
    corpus = find_corpus(folder)
    return RawClips(folder) if corpus is None else CorpusClips(corpus)


def _person_of(name: str) -> str:
    """LRW does not say who speaks, so there each clip counts as a person."""
    return name if word_of_path(name) else name.partition("/")[0]


def _footage(folder: Path, row: Row) -> Source:
    """The video that a row of the manifest is all of, or the frames that it was cut from."""
    path = folder / row["source"]
    if not row["start"]:
        return path
    start = row.number("start")
    frames = Video(path).between(start, min(row.number("end"), start + MOST_FRAMES / FPS) - 1e-3)
    return [replace(frame, time=frame.time - start) for frame in frames]


def _rendered(clip: Clip, person: Person, samples: Floats) -> ProbedClip:
    views = {}
    for kind, settings in _RENDERED.items():
        variant = clip._using(settings)
        views[kind] = np.array(list(islice(variant.mouths(variant.fit(person)), MOST_FRAMES)))
    yaw = np.nanmedian(np.abs(clip.fit(person).poses.angles[:, 0]))
    return ProbedClip(views, samples, float(yaw))


def _likeness(views: Mapping[str, Image], stored: Image) -> float:
    """The best correlation of any kind of view with the stored ones, in how the picture moves."""
    frames = min(len(stored), *map(len, views.values()))
    wanted = probes.lagged_pictures(stored[:frames])
    return max(
        float(np.mean(probes.lagged_pictures(own[:frames]) * wanted)) for own in views.values()
    )
