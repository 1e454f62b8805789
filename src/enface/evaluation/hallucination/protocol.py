"""Tune the baselines, restore every probe with every solver, and score the results."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from skimage.metrics import structural_similarity

from enface.core.arrays import Image, evenly_spread
from enface.core.choices import parse_names, parse_numbers, split_files, split_list
from enface.core.errors import UsageError
from enface.core.files import PathLike, existing_folder
from enface.core.progress import Progress, silent
from enface.core.staging import staged_folder
from enface.core.tables import markdown_table
from enface.core.threads import serial_libraries
from enface.evaluation.common import SCORES_FILE, Scores, limited, scoring, write_scores
from enface.evaluation.hallucination.conditions import Condition, sweep, trials
from enface.evaluation.hallucination.contestants import (
    IN_3D,
    SOLVERS,
    Contest,
    Setting,
    psnr,
    tune,
)
from enface.evaluation.hallucination.datasets import Split, read_dataset
from enface.evaluation.hallucination.sheet import COLUMNS, contact_sheet
from enface.hallucination.gallery.building import gallery_of_files
from enface.media.image import write_image

_TUNING_PROBES = 15


@serial_libraries()
def evaluate_hallucinate(
    folder: PathLike,
    output: PathLike | None = None,
    *,
    solvers: str | Sequence[str] = SOLVERS,
    scales: str | Sequence[int | str] = (4,),
    blurs: str | Sequence[float | str] = (0,),
    noise_levels: str | Sequence[float | str] = (0,),
    photos: str | Sequence[int | str] = (0,),
    strangers: bool = False,
    size: int | None = None,
    limit: int | None = None,
    seed: int = 0,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Scores:
    """Score methods of face super-resolution on a data set, by PSNR and SSIM.

    Parameters
    ----------
    folder : path
        A subfolder of photos for each person, like ORL; or photos and labels.tsv, like Pointing'04.
    output
        A folder that gets scores.csv, and a contact sheet for each condition.
    solvers
        The methods to compare. A name that ends in `+3d` aligns the gallery in 3D first.
    scales, blurs, noise_levels, photos : lists
        Their first values make the base condition, and each other value changes it in one respect.
        A blur is as `hallucinate` takes it. `photos` limits each person's gallery, or is 0 for all.
    strangers : bool
        Add the condition in which each probe's person is not in the gallery.
    size : int, optional
        The inputs' height in pixels. By default 20, or for ready crops their height over the scale.
    limit : int, optional
        Use only this many probes, evenly spread.

    Returns
    -------
    list of dict
        A solver's means over the probes of a condition, at one pose or at "all". `worst_gain` is
        the least that any probe gained over bicubic, in dB. `mismatch` is the root mean square
        difference between the input and the result shrunk again. `setting` is what tuning chose.
    """
    conditions = sweep(
        parse_numbers(scales, int, parameter="scales"),
        split_files(blurs) or ["0"],
        parse_numbers(noise_levels, float, parameter="noise_levels"),
        parse_numbers(photos, int, parameter="photos"),
        strangers,
    )
    solvers = parse_names(["bicubic", *split_list(solvers)], SOLVERS, parameter="solvers")
    if size is not None and not 3 <= size <= 64:
        raise UsageError(f"`size` must be from 3 to 64 pixels, not {size}")
    folder = existing_folder(folder)
    names = [f"sheet-{number}.png" for number in range(1, len(conditions) + 1)]
    with scoring(output, [SCORES_FILE, *names], limit=limit, overwrite=overwrite):
        dataset, meshes = read_dataset(folder), None
        if any(solver.endswith(IN_3D) for solver in solvers):
            files = [photo.name for photo in dataset.test.gallery]
            meshes = gallery_of_files(folder, files, aligned=False, progress=progress)

        def contests(
            split: Split, most: int | None, condition: Condition, stage: str
        ) -> Iterator[Contest]:
            split = replace(split, probes=limited(split.probes, most))
            for done, trial in enumerate(trials(dataset, split, condition, meshes, size, seed), 1):
                yield Contest(trial, condition.camera)
                progress(f"{stage} ({condition})", done, len(split.probes))

        scores: Scores = []
        sheets = []
        shown = evenly_spread(len(limited(dataset.test.probes, limit)), COLUMNS).tolist()
        for condition in conditions:
            few = min(_TUNING_PROBES, limit or _TUNING_PROBES)
            settings = tune(solvers, contests(dataset.tuning, few, condition, "tuning"))
            scored = contests(dataset.test, limit, condition, "restoring")
            own, pictures = _score(scored, condition, settings, shown)
            scores += own
            sheets.append(contact_sheet(pictures))
        if output is not None:
            with staged_folder(Path(output)) as stage:
                write_scores(stage, scores)
                for name, sheet in zip(names, sheets, strict=True):
                    write_image(stage / name, sheet)
    return scores


def format_table(rows: Scores) -> str:
    """Markdown: a table for each condition and pose."""
    tables = []
    header = ["solver", "PSNR", "SSIM", "worst gain", "mismatch", "tuned to"]
    cells = "{solver}|{psnr:.2f}|{ssim:.4f}|{worst_gain:.2f}|{mismatch:.2f}|{setting}"
    title = "{condition}; pose: {pose}; {probes} probes"
    for heading, own in itertools.groupby(rows, title.format_map):
        lines = [cells.format_map(row).split("|") for row in own]
        tables.append(f"{heading}\n\n{markdown_table(header, lines)}")
    return "\n\n".join(tables)


def _score(
    contests: Iterable[Contest],
    condition: Condition,
    settings: dict[str, Setting],
    shown: list[int],
) -> tuple[Scores, dict[str, list[Image]]]:
    """One condition's scores, and the rows of its contact sheet."""
    measures: dict[tuple[str, str], list[tuple[float, ...]]] = defaultdict(list)
    rows: dict[str, list[Image]] = defaultdict(list)
    for number, contest in enumerate(contests):
        truth, tiny = contest.trial.truth, contest.trial.tiny
        results = {solver: contest.run(solver, setting) for solver, setting in settings.items()}
        for solver, result in results.items():
            result = np.broadcast_to(result, truth.shape)
            decibels, miss = psnr(result, truth), condition.camera.shrink(result.copy()) - tiny
            gain = decibels - psnr(results["bicubic"], truth)
            for pose in {"all", contest.trial.probe.pose or "all"}:
                measures[pose, solver].append(
                    (decibels, _ssim(result, truth), gain, np.sqrt(np.mean(miss**2)))
                )
        if number in shown:
            for label, picture in {"truth": truth, "input": tiny, **results}.items():
                rows[label].append(picture)

    scores = []
    for (pose, solver), values in sorted(measures.items(), key=lambda item: item[0][0]):
        decibels, ssim, _, mismatch = np.mean(values, axis=0).tolist()
        scores.append(
            {
                "condition": str(condition),
                "pose": pose,
                "solver": solver,
                "probes": len(values),
                "psnr": decibels,
                "ssim": ssim,
                "worst_gain": min(value[2] for value in values),
                "mismatch": mismatch,
                "setting": " ".join(f"{key}={value}" for key, value in settings[solver].items()),
            }
        )
    return scores, rows


def _ssim(picture: Image, truth: Image) -> float:
    """As Wang et al. (2004) define it, but with a smaller window in a very small picture."""
    sigma = min(1.5, (min(truth.shape[:2]) - 2) / 7)
    options = {"gaussian_weights": True, "sigma": sigma, "use_sample_covariance": False}
    return float(structural_similarity(picture, truth, channel_axis=2, data_range=255, **options))
