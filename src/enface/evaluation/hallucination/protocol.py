"""Tune the baselines, restore every probe with every method, and score the results."""

import csv
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass, fields, replace
from pathlib import Path

import numpy as np
from skimage.metrics import structural_similarity

from enface.arrays import Image
from enface.errors import UsageError
from enface.evaluation.hallucination.conditions import Condition, sweep, trials
from enface.evaluation.hallucination.contestants import (
    IN_3D,
    METHODS,
    Contest,
    Setting,
    parse_methods,
    psnr,
    tune,
)
from enface.evaluation.hallucination.datasets import Split, read_dataset
from enface.evaluation.hallucination.sheet import COLUMNS, contact_sheet
from enface.files import PathLike, check_targets, existing_folder, staged_folder
from enface.hallucination.building import gallery_of_files
from enface.media.image import write_image
from enface.progress import Progress, silent

_TUNING_PROBES = 15


@dataclass(frozen=True)
class Score:
    """One method's means over the probes of one condition, at one pose or at "all".

    `worst_gain` is the least that any probe gained over bicubic, in dB. `mismatch` is the root mean
    square difference between the input and the result shrunk again. `setting` is what tuning chose.
    """

    condition: str
    pose: str
    method: str
    probes: int
    psnr: float
    ssim: float
    worst_gain: float
    mismatch: float
    setting: str


def evaluate_hallucination(
    folder: PathLike,
    output: PathLike,
    *,
    scales: Sequence[int] = (4,),
    blurs: Sequence[str] = ("0",),
    noises: Sequence[float] = (0.0,),
    photos: Sequence[int] = (0,),
    strangers: bool = False,
    methods: Sequence[str] = METHODS,
    size: int | None = None,
    limit: int | None = None,
    seed: int = 0,
    overwrite: bool = False,
    progress: Progress = silent,
) -> list[Score]:
    """Score methods on a data set; write scores.csv, and a contact sheet for each condition.

    Parameters
    ----------
    folder : path
        A subfolder of photos for each person, like ORL; or photos and labels.tsv, like Pointing'04.
    scales, blurs, noises, photos : sequences
        Their first values make the base condition, and each other value changes it in one respect.
        A blur is as `hallucinate` takes it. `photos` limits each person's gallery, or is 0 for all.
    strangers : bool
        Add the condition in which each probe's person is not in the gallery.
    size : int, optional
        The inputs' height in pixels. By default 20, or for ready crops their height over the scale.
    limit : int, optional
        Use only this many probes, evenly spread.
    """
    conditions, methods = sweep(scales, blurs, noises, photos, strangers), parse_methods(methods)
    if (size is not None and not 3 <= size <= 64) or (limit is not None and limit < 1):
        raise UsageError("the size must be from 3 to 64 pixels, and the limit at least 1")
    folder, output = existing_folder(folder), Path(output)
    sheets = [f"sheet-{number}.png" for number in range(1, len(conditions) + 1)]
    check_targets([output / name for name in ("scores.csv", *sheets)], overwrite=overwrite)
    dataset, meshes = read_dataset(folder), None
    if any(method.endswith(IN_3D) for method in methods):
        files = [folder / photo.name for photo in dataset.test.gallery]
        meshes = gallery_of_files(folder, files, aligned=False, progress=progress)

    def contests(
        split: Split, most: int | None, condition: Condition, stage: str
    ) -> Iterator[Contest]:
        split = replace(split, probes=[split.probes[k] for k in _spread(len(split.probes), most)])
        for done, trial in enumerate(trials(dataset, split, condition, meshes, size, seed), 1):
            yield Contest(trial, condition.camera)
            progress(f"{stage} ({condition})", done, len(split.probes))

    scores: list[Score] = []
    with staged_folder(output) as stage:
        for condition, sheet in zip(conditions, sheets, strict=True):
            few = min(_TUNING_PROBES, limit or _TUNING_PROBES)
            settings = tune(methods, contests(dataset.tuning, few, condition, "Tuning"))
            shown = _spread(
                min(len(dataset.test.probes), limit or len(dataset.test.probes)), COLUMNS
            )
            own, rows = _score(
                contests(dataset.test, limit, condition, "Restoring"), condition, settings, shown
            )
            scores += own
            write_image(stage / sheet, contact_sheet(rows))
        with (stage / "scores.csv").open("w", newline="", encoding="utf-8") as file:
            lines = [
                [round(v, 4) if isinstance(v, float) else v for v in astuple(s)] for s in scores
            ]
            csv.writer(file).writerows([[field.name for field in fields(Score)], *lines])
    return scores


def _spread(count: int, most: int | None) -> list[int]:
    return sorted(
        set(np.linspace(0, count - 1, min(count, most or count)).round().astype(int).tolist())
    )


def _score(
    contests: Iterable[Contest],
    condition: Condition,
    settings: dict[str, Setting],
    shown: list[int],
) -> tuple[list[Score], dict[str, list[Image]]]:
    """One condition's scores, and the rows of its contact sheet."""
    measures: dict[tuple[str, str], list[tuple[float, ...]]] = defaultdict(list)
    rows: dict[str, list[Image]] = defaultdict(list)
    for number, contest in enumerate(contests):
        truth, tiny = contest.trial.truth, contest.trial.tiny
        results = {method: contest.run(method, setting) for method, setting in settings.items()}
        for method, result in results.items():
            result = np.broadcast_to(result, truth.shape)
            decibels, miss = psnr(result, truth), condition.camera.shrink(result.copy()) - tiny
            gain = decibels - psnr(results["bicubic"], truth)
            for pose in {"all", contest.trial.probe.pose or "all"}:
                measures[pose, method].append(
                    (decibels, _ssim(result, truth), gain, np.sqrt(np.mean(miss**2)))
                )
        if number in shown:
            for label, picture in {"truth": truth, "input": tiny, **results}.items():
                rows[label].append(picture)

    scores = []
    for (pose, method), values in sorted(measures.items(), key=lambda item: item[0][0]):
        decibels, ssim, _, mismatch = np.mean(values, axis=0).tolist()
        setting = " ".join(f"{key}={value}" for key, value in settings[method].items())
        worst = min(value[2] for value in values)
        scores.append(
            Score(
                str(condition), pose, method, len(values), decibels, ssim, worst, mismatch, setting
            )
        )
    return scores, rows


def _ssim(picture: Image, truth: Image) -> float:
    """As Wang et al. (2004) define it, but with a smaller window in a very small picture."""
    sigma = min(1.5, (min(truth.shape[:2]) - 2) / 7)
    options = {"gaussian_weights": True, "sigma": sigma, "use_sample_covariance": False}
    return float(structural_similarity(picture, truth, channel_axis=2, data_range=255, **options))
