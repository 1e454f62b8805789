"""Writing one clip of a corpus, and noting what the lists need of its pictures and its sound."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from enface.clip import Clip
from enface.core.arrays import Image
from enface.core.staging import move_files
from enface.corpus.clips import (
    HELD_FOLDER,
    PLAYABLE_FOLDER,
    CorpusClip,
)
from enface.corpus.loudness import loudness_contour
from enface.corpus.people.fingerprints import CHANNELS, Fingerprint, mouth_rows
from enface.corpus.pictures import Strip, playable
from enface.corpus.quality import frames_to_measure, sharpness
from enface.corpus.segments import Segment, own_synchrony
from enface.datasets.example import Example
from enface.datasets.layouts.base import Layout, Watch
from enface.datasets.layouts.recipe import Recipe
from enface.datasets.outputs import file_names
from enface.datasets.record import spare_poses_file
from enface.face.tracking.motion import Motion
from enface.face.tracking.people import Person
from enface.frontal.outputs.crop import CropSettings
from enface.frontal.outputs.writing import write_outputs
from enface.media.audio import Sound
from enface.media.frame import Frame

# Fewer seconds of clips are written before a helper process has started.
_LEAST_BATCH_SECONDS = 20

Wanted = tuple[Segment, CorpusClip]
"""A segment to write, and its facts so far."""


class Written(NamedTuple):
    """A clip once its files are written, its thumbnail as a JPEG, and its fingerprint."""

    clip: CorpusClip
    thumbnail: bytes
    fingerprint: Fingerprint


@dataclass(frozen=True)
class ClipWriter:
    """`holds` tells whether a clip's files wait aside until the lists are published."""

    layout: Layout
    crop: CropSettings
    holds: Callable[[CorpusClip], bool]
    checks_sync: bool

    def __call__(
        self,
        recording: Clip,
        example: Example,
        segment: Segment,
        made: CorpusClip,
        sound: Sound | None,
        root: Path,
    ) -> Written:
        """Write a segment of a recording, which has that `sound`, under `root`."""
        own, named = sound and segment.sound(sound), replace(example, name=made.name)
        with segment._excerpt(recording, own) as clip:
            return self._written(clip, made, named, own, root)

    def _written(
        self, clip: Clip, made: CorpusClip, example: Example, sound: Sound | None, root: Path
    ) -> Written:
        assert made.face is not None
        person = clip.people[made.face - 1]
        motion = clip.fit(person)
        made = made.tracked(motion.poses, float(clip.rate), clip.shape)
        made = made._replace(loudness=loudness_contour(sound, made.seconds))
        if self.checks_sync:
            made = _with_sync(made, clip, person)
        if made.is_doubtful:
            made = made._replace(playable=f"{PLAYABLE_FOLDER}/{made.name}.mp4")
        if "pose" not in self.layout.outputs:
            (poses := root / spare_poses_file(made.name)).parent.mkdir(parents=True, exist_ok=True)
            motion.poses.write_csv(poses)
        sampled = frames_to_measure(motion.poses)
        strip, rows = Strip(motion.poses), np.zeros((len(motion.poses), CHANNELS), np.float32)

        sharpnesses = []

        def keep(frame: Frame, mouth: Image) -> None:
            if frame.index in sampled:
                sharpnesses.append(sharpness(mouth))
            strip.watch(frame, mouth)
            rows[frame.index] = mouth_rows(mouth)

        # Beside `root`, so that what a killed helper leaves is not taken for an output.
        with tempfile.TemporaryDirectory(dir=root.parent) as scratch:
            with playable(clip, root / made.playable if made.playable else None, keep) as watch:
                self._write_files(clip, motion, example, Path(scratch), watch)
            made = made._replace(sharpness=round(float(np.median(sharpnesses)), 3))
            files = move_files(Path(scratch), root / HELD_FOLDER if self.holds(made) else root)
        place = "" if self.holds(made) else made.name
        made = made._replace(files="\n".join(files), place=place)
        return Written(made, strip.jpeg(), Fingerprint.of(motion.poses, rows, sound))

    def _write_files(
        self, clip: Clip, motion: Motion, example: Example, root: Path, watch: Watch | None
    ) -> None:
        if isinstance(self.layout, Recipe) and watch:
            self.layout.write(clip, motion, example, root, watch)
            clip, watch = clip._using(replace(clip.settings, centring=0)), None
        if names := file_names(self.layout.outputs, photo=False):
            folder = root / self.layout.outputs_prefix / example.name
            write_outputs(clip, motion, folder, names, self.crop, watch=watch)


def _with_sync(made: CorpusClip, clip: Clip, person: Person) -> CorpusClip:
    """With how its lips match its sound. An offset that was corrected stays as it is."""
    sync = offset = None
    if clip._sounds:
        found = own_synchrony(clip, person)
        if found.is_telling:
            sync, offset = float(expit(found.evidence)), found.offset and round(found.offset, 3)
    return made._replace(sync=sync, offset=offset if made.drift is None else made.offset)


def in_batches(wanted: list[Wanted], most: int) -> list[list[Wanted]]:
    """Consecutive segments in up to `most` batches, each with about as many seconds."""
    seconds = np.array([segment.end - segment.start for segment, _ in wanted])
    if not 0 < (total := seconds.sum()) < np.inf:  # a whole recording has no end
        return [wanted]
    count = max(min(most, int(total / _LEAST_BATCH_SECONDS)), 1)
    numbers = ((seconds.cumsum() - seconds / 2) * count / total).astype(int).tolist()
    return [
        [wanted[place] for place in places]
        for _, places in groupby(range(len(wanted)), numbers.__getitem__)
    ]
