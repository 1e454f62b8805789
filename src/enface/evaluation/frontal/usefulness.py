"""`enface evaluate views`: our mouth views against the usual crop, on real clips, by head angle."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from enface.core.arrays import Floats, Ints, Mask
from enface.core.errors import InputError, UsageError
from enface.core.files import PathLike, Paths, existing_folder, path_list
from enface.core.progress import Progress, counted, silent
from enface.core.tables import markdown_table
from enface.core.threads import serial_libraries
from enface.datasets.layouts.lrw import word_of_path
from enface.datasets.mouths import read_mouths
from enface.evaluation.common import Scores, limited, scoring, write_scores
from enface.evaluation.frontal import probes
from enface.evaluation.frontal.paired import PairedDifference, paired_difference
from enface.evaluation.frontal.probed_clips import MOST_FRAMES, open_clips

_YAW_DEGREES = {"under 10": (0, 10), "10 to 20": (10, 20), "over 20": (20, 180)}
_MOST_CLIPS = 2000
_SOUND = "r with the sound"
_WORDS = "words %"
_DECIMALS = {_SOUND: 3, _WORDS: 1}

logger = logging.getLogger(__name__)


@serial_libraries()
def evaluate_views(
    clips: PathLike,
    output: PathLike | None = None,
    *,
    crops: Paths = (),
    baseline: PathLike | None = None,
    limit: int | None = None,
    seed: int = 0,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Scores:
    """Probe each kind of mouth view for the words and the sound that it holds.

    Each is compared with the baseline clip by clip. A row has the mean difference, its 95%
    confidence interval, and a verdict on whether that is more than noise.

    Parameters
    ----------
    clips : path
        A prepared corpus; or videos with sound, in a subfolder for each person or in LRW's folders.
        Words are probed only in LRW's folders.
    output
        A folder that gets the rows as scores.csv.
    crops : paths
        Folders of other tools' views of the same clips, under the same names, as .npz files.
    baseline : str or path, optional
        The views to compare with: a name in the table, or one of `crops`. By default the usual
        crop, or the stored views of a corpus whose source videos are gone.
    seed : int
        Decides which people go in which of the sound probe's cross-validation folds.
    """
    folder, others = existing_folder(clips), list(map(existing_folder, path_list(crops)))
    with scoring(output, limit=limit, overwrite=overwrite):
        source = open_clips(folder)
        kinds = [*source.kinds, *map(str, others)]
        baseline = kinds[0] if baseline is None else str(Path(baseline))
        if baseline not in kinds:
            raise UsageError(f"`baseline` must be one of {'; '.join(kinds)}; not {baseline}")
        examples = limited(source.examples, min(limit or _MOST_CLIPS, _MOST_CLIPS))
        words = {word_of_path(example.name) for example in examples}
        has_words = all(words) and len(words) > 1
        used, yaws, bands = [], [], []
        pictures: dict[str, list[Floats]] = defaultdict(list)
        features: dict[str, list[Floats]] = defaultdict(list)
        for example in counted(examples, progress, "clips", len(examples)):
            theirs = {str(other): read_mouths(other / f"{example.name}.npz") for other in others}
            try:
                clip = source.read(example)
                views = clip.views | theirs
                if (frames := min(MOST_FRAMES, *map(len, views.values()))) < probes.WORD_FRAMES:
                    raise InputError(f"{example.path}: has fewer than {probes.WORD_FRAMES} frames")
            except InputError as error:
                logger.warning("%s; left out", error)
                continue
            for kind, own in views.items():
                pictures[kind].append(probes.lagged_pictures(own[:frames]))
                features[kind] += [probes.word_features(own)] if has_words else []
            used.append(example)
            yaws.append(clip.yaw)
            bands.append(probes.band_energies(clip.samples, frames))
        names, people = np.unique([example.person for example in used], return_inverse=True)
        if len(names) < 2:
            raise InputError(f"{clips}: needs usable clips of two people or more")
        scores = {
            kind: {_SOUND: probes.sound_correlations(own, bands, people, seed)}
            for kind, own in pictures.items()
        }
        for kind in scores if has_words else ():
            said = [word_of_path(example.name) for example in used]
            scores[kind][_WORDS] = 100.0 * probes.words_right(np.array(features[kind]), said)
        rows = list(_rows(scores, baseline, np.array(yaws), people))
        write_scores(output, rows)
    return rows


def _rows(
    scores: Mapping[str, Mapping[str, Floats]], baseline: str, yaws: Floats, people: Ints
) -> Iterator[dict[str, Any]]:
    """`scores` has each clip's, by the kind of view and the probe."""
    subsets: dict[str, Mask] = {"all": np.ones(len(yaws), bool)}
    for name, (least, most) in _YAW_DEGREES.items():
        if (inside := (least <= yaws) & (yaws < most)).any():
            subsets[name] = inside
    for kind, own in scores.items():
        for yaw, inside in subsets.items():
            row: dict[str, Any] = {"views": kind, "yaw": yaw, "clips": int(inside.sum())}
            for probe, values in own.items():
                row[probe] = float(values[inside].mean())
                row[f"{probe} ±"] = float(values[inside].std() / np.sqrt(row["clips"]))
                differences = (values - scores[baseline][probe])[inside]
                gain = paired_difference(differences, people[inside])
                if kind == baseline:
                    gain = PairedDifference(0.0)
                row[f"{probe} difference"] = gain.mean
                row[f"{probe} low"], row[f"{probe} high"] = gain.low, gain.high
                row[f"{probe} verdict"] = "baseline" if kind == baseline else gain.verdict
            yield row


def format_table(rows: Scores) -> str:
    """A Markdown table for each probe."""

    def cells(row: dict[str, Any], probe: str) -> list[str]:
        digits, verdict = _DECIMALS[probe], row[f"{probe} verdict"]
        mean, low, high = (row[f"{probe} {part}"] for part in ("difference", "low", "high"))
        return [
            *(str(row[name]) for name in ("views", "yaw", "clips")),
            f"{row[probe]:.{digits}f}",
            "" if verdict == "baseline" else f"{mean:+.{digits}f}",
            "" if low is None else f"{low:+.{digits}f} to {high:+.{digits}f}",
            verdict,
        ]

    return "\n\n".join(
        markdown_table(
            ["views", "yaw", "clips", probe, "difference", "95% interval", "verdict"],
            [cells(row, probe) for row in rows],
        )
        for probe in _DECIMALS
        if probe in rows[0]
    )
