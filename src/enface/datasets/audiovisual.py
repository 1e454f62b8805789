"""Clips with their sound and their lips, from raw videos or from a prepared corpus.

A raw video is tracked once: its features wait in a folder until the training that needs them ends.
"""

import hashlib
import logging
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from enface.clip import Clip
from enface.core.arrays import Floats
from enface.core.errors import InputError
from enface.core.files import PathLike, Paths
from enface.core.progress import Progress, silent
from enface.core.staging import clear_leftovers
from enface.core.storage import load_arrays, save_arrays
from enface.datasets.example import Example
from enface.datasets.people import person_of_path
from enface.datasets.prepared import find_corpus
from enface.datasets.raw import read_videos
from enface.datasets.sounds import audible, read_clip_sound
from enface.datasets.splits import training_and_validation
from enface.face.lips.features import VisualFeatures, follow_lips, lip_features, no_features
from enface.face.lips.measures import LIP_MEASURES
from enface.face.render.settings import Method, ViewSettings
from enface.face.tracking.motion import Motion
from enface.face.tracking.tracks import Track

FORMAT_VERSION = 1
_KIND = "feature cache"
_ARRAYS = ("time", "features", "seen")
_LEAST_SEEN_SHARE = 0.5

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingClip:
    """A clip's clean 16 kHz sound, which starts with its first frame, and its picture."""

    samples: Floats
    visual: VisualFeatures
    person: str = ""

    def bridged_features(self, rate: int, frames: int) -> Floats:
        """The features at `rate` frames a second, bridged where the lips were not seen."""
        seen, seconds = self.visual.seen, np.arange(frames) / rate
        columns = [
            np.interp(seconds, self.visual.time[seen], c) for c in self.visual.features[seen].T
        ]
        return np.stack(columns, axis=1, dtype=np.float32)


class Extractor(Protocol):
    """Takes `features` numbers a frame from the picture. `name` tells it from others."""

    name: str
    features: int

    def watch(self, clip: Clip, motion: Motion) -> VisualFeatures:
        """From a raw video."""

    def stored(
        self, mouths: Path, track: Track | None, views: ViewSettings
    ) -> VisualFeatures | None:
        """From a prepared clip's mouth views and track, if it has what is needed."""


class LipMeasures:
    """The extractor of the eight lip measures."""

    name, features = "lip measures", LIP_MEASURES

    def watch(self, clip: Clip, motion: Motion) -> VisualFeatures:
        return follow_lips(motion, clip.settings.warp)

    def stored(
        self, mouths: Path, track: Track | None, views: ViewSettings
    ) -> VisualFeatures | None:
        if track is None:
            return None
        return lip_features([track], flat_on=None if views.warp == "3d" else track.usual_shape)


class TrainingClips:
    """The `training` and `validation` examples of a folder, and how their `views` are made."""

    def __init__(
        self,
        folder: PathLike,
        *,
        transcripts: Paths,
        method: Method | None,
        audio_track: int | None,
        cache: Path,
    ) -> None:
        self._folder, self._cache, self._audio_track = folder, cache, audio_track
        self._corpus = find_corpus(folder, method)
        if self._corpus is None:
            self.views, examples = (
                ViewSettings().with_method(method),
                read_videos(folder, transcripts),
            )
        else:
            self.views = self._corpus.views
            examples = self._corpus.for_training(transcripts=transcripts)
        self.training, self.validation = training_and_validation(examples, folder)

    def read(
        self, examples: Sequence[Example], extractor: Extractor, progress: Progress = silent
    ) -> list[TrainingClip]:
        """Those clips. Bad ones are named and left out, but some must be left."""
        clear_leftovers(self._cache)
        clips = []
        for done, example in enumerate(examples, 1):
            try:
                samples, visual = self._sound(example), self._visual(example, extractor)
                clips.append(TrainingClip(samples, visual, person_of_path(example.name)))
            except InputError as error:
                logger.warning("%s; left out", error)
            progress("reading clips", done, len(examples))
        if not clips:
            raise InputError(
                f"{self._folder}: no usable clip is left to train on, or none to validate on"
            )
        return clips

    def clear_cache(self) -> None:
        """Delete the features of the raw videos."""
        for path in self._cache.glob("*.npz"):
            if re.fullmatch("[0-9a-f]{32}", path.stem):
                path.unlink()
        with suppress(OSError):
            self._cache.rmdir()

    def _sound(self, example: Example) -> Floats:
        if self._corpus is None or not example.path.exists():
            return read_clip_sound(self._raw_video(example), self._audio_track)
        return audible(self._corpus.layout.read_sound(example), example.path)

    def _visual(self, example: Example, extractor: Extractor) -> VisualFeatures:
        if not extractor.features:
            return no_features(0)
        visual = None
        if self._corpus is not None:
            path = self._corpus.layout.outputs_folder(example) / "track.npz"
            track = Track.load(path) if path.exists() else None
            visual = extractor.stored(example.path, track, self.views)
        visual = visual or self._tracked(self._raw_video(example), extractor)
        if not visual.seen.any() or visual.seen.mean() < _LEAST_SEEN_SHARE:
            raise InputError(f"{example.path}: the lips cannot be followed in most of it")
        return visual

    def _raw_video(self, example: Example) -> Path:
        path = example.path if self._corpus is None else self._corpus.raw_video(example)
        if path is None:
            raise InputError(
                f"{example.path}: lacks its track or its mouth views, and its raw video is not at "
                f"hand; prepare it with `outputs='mouth,track'`"
            )
        return path

    def _tracked(self, video: Path, extractor: Extractor) -> VisualFeatures:
        status, face_model = video.stat(), self.views.face_model
        facts = [video.resolve(), status.st_size, status.st_mtime_ns, extractor.name]
        facts += [self.views.to_json(), face_model and face_model.mean.tobytes()]
        path = self._cache / f"{hashlib.sha256(repr(facts).encode()).hexdigest()[:32]}.npz"
        with suppress(InputError):  # it is not there yet, or is damaged
            arrays = load_arrays(path, kind=_KIND, version=FORMAT_VERSION, required=_ARRAYS)
            return VisualFeatures(*(arrays[name] for name in _ARRAYS))
        with Clip(video, settings=self.views) as clip:
            if clip.people:
                visual = extractor.watch(clip, clip.fit(clip.choose()))
            else:
                visual = no_features(extractor.features)
        save_arrays(path, vars(visual), kind=_KIND, version=FORMAT_VERSION)
        return visual


def feature_cache(output: Path) -> Path:
    """Where the run that trains the model `output` keeps the features of its raw videos."""
    return output.with_name(f"{output.name}.features")
