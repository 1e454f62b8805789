"""Videos for a browser: a clip's mouth view with its sound, and its source at that moment."""

import itertools
import os
import threading
from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path, PurePosixPath

import cv2

from enface.core.arrays import Image
from enface.core.errors import InputError
from enface.corpus.clips import HELD_FOLDER, CorpusClip
from enface.datasets.example import Example
from enface.datasets.layouts.base import Layout
from enface.datasets.layouts.recipe import Recipe
from enface.datasets.mouths import read_mouths
from enface.datasets.sounds import SAMPLE_RATE
from enface.face.render.views import FPS
from enface.media.audio import Sound
from enface.media.encoding import write_sound
from enface.media.video import Video
from enface.media.writer import VideoWriter

_SOURCE_SIDE = 640  # pixels
_SOURCE_SECONDS = 60


class AbandonedError(Exception):
    """Nobody waits for the preview any more."""


class Previews:
    """Each method gives a file. One in `scratch` is the caller's to delete.

    Once `abandoned` is set, the work stops at the next frame.
    """

    def __init__(self, corpus: Path, scratch: Path) -> None:
        self._corpus, self.scratch, self._numbers = corpus.resolve(), scratch, itertools.count()

    def mouth(self, clip: CorpusClip, layout: Layout, abandoned: threading.Event) -> Path:
        example = self._mouths(clip, layout)
        if not isinstance(layout, Recipe):
            return example.path
        if example.path.suffix == ".npz":
            views = [cv2.cvtColor(view, cv2.COLOR_GRAY2RGB) for view in read_mouths(example.path)]
        else:
            views = [frame.pixels for frame in Video(example.path)]
        wav = self._new_path(".wav")
        write_sound(wav, [layout.read_sound(example)[None]], rate=SAMPLE_RATE, layout="mono")
        try:
            frames = ((view, None) for view in views)
            return self._written(frames, views[0].shape, Fraction(FPS), Sound(wav), abandoned)
        finally:
            wav.unlink()

    def source(
        self, clip: CorpusClip, source: bytes, folder: Path | None, abandoned: threading.Event
    ) -> Path:
        name = PurePosixPath(os.fsdecode(source))
        if not folder or name.is_absolute() or ".." in name.parts or not (folder / name).is_file():
            raise InputError("The source is no longer there.")
        video, start = Video(folder / name), clip.start or 0.0
        end = start + min(clip.seconds or _SOURCE_SECONDS, _SOURCE_SECONDS)
        shrink = min(_SOURCE_SIDE / max(video.shape), 1)
        height, width = (2 * max(round(side * shrink / 2), 1) for side in video.shape[:2])
        frames = (
            (cv2.resize(frame.pixels, (width, height)), max(frame.time - start, 0))
            for frame in video.between(start, end)
        )
        sound = next((track.roughly_from(video.start + start) for track in video.sounds()), None)
        return self._written(frames, (height, width), video.rate, sound, abandoned)

    def _mouths(self, clip: CorpusClip, layout: Layout) -> Example:
        """Its mouth views or else its crop, in the corpus or held aside."""
        name, folder = clip.place or clip.name, self._corpus / ("" if clip.place else HELD_FOLDER)
        files = clip.paths(name)
        crops = (file for file in files if file.endswith("/crop.mp4"))
        for file in (*filter(layout.is_mouths, files), *crops):
            path = (folder / file).resolve()
            if path.is_relative_to(self._corpus) and path.is_file():
                return Example(folder, file, name=name)
        raise InputError("No mouth view was written.")

    def _written(
        self,
        frames: Iterable[tuple[Image, float | None]],
        shape: tuple[int, ...],
        rate: Fraction,
        sound: Sound | None,
        abandoned: threading.Event,
    ) -> Path:
        path = self._new_path(".mp4")
        try:
            with VideoWriter(path, (shape[0], shape[1]), rate, sound=sound) as writer:
                for pixels, time in frames:
                    if abandoned.is_set():
                        raise AbandonedError
                    writer.write(pixels, time)
        except Exception:
            path.unlink(missing_ok=True)
            raise
        if not path.exists():
            raise InputError("The video has no frame at that time.")
        return path

    def _new_path(self, suffix: str) -> Path:
        return self.scratch / f"{next(self._numbers)}{suffix}"
