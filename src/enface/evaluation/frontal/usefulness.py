"""`enface evaluate views`: our mouth views against the usual crop, on real clips, by head angle."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from enface.clip import Clip
from enface.core.arrays import Floats, Image
from enface.core.errors import InputError
from enface.core.files import PathLike, Paths, existing_folder, path_list
from enface.core.progress import Progress, counted, silent
from enface.core.tables import markdown_table
from enface.datasets.layouts.lrw import word_of_path
from enface.datasets.layouts.recipe import SAMPLES_PER_FRAME
from enface.datasets.listing import list_media
from enface.datasets.mouths import read_mouths
from enface.datasets.sounds import SAMPLE_RATE
from enface.evaluation.common import Scores, limited, scoring, write_scores
from enface.evaluation.frontal import probes
from enface.face.render.settings import RECIPE_CENTRING, ViewSettings

_VIEWS = {
    "usual crop": replace(ViewSettings.of("similarity"), centring=RECIPE_CENTRING),
    "enface": ViewSettings(),
    "enface, centred": ViewSettings(centring=RECIPE_CENTRING),
}
_YAWS = {"all": (0, 180), "under 10": (0, 10), "10 to 20": (10, 20), "over 20": (20, 180)}
_MOST_CLIPS, _MOST_FRAMES = 2000, 250

logger = logging.getLogger(__name__)


def evaluate_views(
    clips: PathLike,
    output: PathLike | None = None,
    *,
    crops: Paths = (),
    limit: int | None = None,
    seed: int = 0,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Scores:
    """Probe each kind of mouth view for the words and the sound that it holds.

    Parameters
    ----------
    clips : path
        Videos with sound, in a subfolder for each person, or in LRW's folders. Words are probed
        only in those.
    crops : paths
        Folders of other tools' views of the same clips, under the same names, as .npz files.
    seed : int
        Deals the people into the sound probe's folds.
    """
    folder, others = existing_folder(clips), list(map(existing_folder, path_list(crops)))
    with scoring(output, limit=limit, overwrite=overwrite):
        files = limited(list_media(folder, "videos"), min(limit or _MOST_CLIPS, _MOST_CLIPS))
        has_words = all(map(word_of_path, files)) and len(set(map(word_of_path, files))) > 1
        used, yaws, bands = [], [], []
        pictures: dict[str, list[Floats]] = defaultdict(list)
        features: dict[str, list[Floats]] = defaultdict(list)
        for file in counted(files, progress, "clips", len(files)):
            theirs = {str(o): read_mouths((o / file).with_suffix(".npz")) for o in others}
            try:
                views, samples, yaw = _seen(folder / file)
            except InputError as error:
                logger.warning("%s; left out", error)
                continue
            frames = min(_MOST_FRAMES, *map(len, (views | theirs).values()))
            for name, own in (views | theirs).items():
                pictures[name].append(probes.lagged_pictures(own[:frames]))
                features[name] += [probes.word_features(own)] if has_words else []
            used.append(file)
            yaws.append(yaw)
            bands.append(probes.band_energies(samples, frames))
        owners = [file if word_of_path(file) else file.partition("/")[0] for file in used]
        if len(set(owners)) < 2:
            raise InputError(f"{clips}: needs usable clips of two people or more")
        people, rows = np.unique(owners, return_inverse=True)[1], Scores()
        for name in pictures:
            correlations = probes.sound_correlations(pictures[name], bands, people, seed)
            scores = {"r with the sound": correlations}
            if has_words:
                words = list(map(word_of_path, used))
                scores["words %"] = 100.0 * probes.words_right(np.array(features[name]), words)
            rows += _by_yaw(name, scores, np.array(yaws))
        write_scores(output, rows)
    return rows


def _seen(path: Path) -> tuple[dict[str, Image], Floats, float]:
    """Each of `_VIEWS`, the sound, and the size of the median yaw."""
    with Clip(path) as clip:
        clip._require_sound()
        assert clip._speech is not None
        variants = {name: clip._using(settings) for name, settings in _VIEWS.items()}
        views = {
            name: np.array(list(islice(own.mouths(own.fit(clip.choose())), _MOST_FRAMES)))
            for name, own in variants.items()
        }
        if (frames := len(views["enface"])) < probes.WORD_FRAMES:
            raise InputError(f"{path}: has fewer than {probes.WORD_FRAMES} frames")
        yaw = np.nanmedian(np.abs(clip.fit(clip.choose()).poses.angles[:, 0]))
        samples = clip._speech.read_mono(SAMPLE_RATE, length=frames * SAMPLES_PER_FRAME)
        return views, samples, float(yaw)


def _by_yaw(views: str, scores: dict[str, Floats], yaws: Floats) -> Iterator[dict[str, object]]:
    for name, (least, most) in _YAWS.items():
        if count := int((inside := (least <= yaws) & (yaws < most)).sum()):
            row: dict[str, object] = {"views": views, "yaw": name, "clips": count}
            for probe, values in scores.items():
                row[probe] = float(values[inside].mean())
                row[f"{probe} ±"] = float(values[inside].std() / np.sqrt(count))
            yield row


def format_table(rows: Scores) -> str:
    """Markdown."""

    def cell(name: str, value: object) -> str:
        return f"{value:.{0 if '%' in name else 3}f}" if isinstance(value, float) else str(value)

    return markdown_table(list(rows[0]), [[cell(*item) for item in row.items()] for row in rows])
