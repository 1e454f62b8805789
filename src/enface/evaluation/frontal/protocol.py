"""`enface evaluate frontalize`: which protocols to run, and their files."""

import csv
from pathlib import Path

from enface.errors import InputError, UsageError
from enface.evaluation.frontal import outliers as simulation
from enface.evaluation.frontal.pairs import read_pairs, score_pairs
from enface.evaluation.frontal.rendered import score_rendered
from enface.files import PathLike, check_targets, existing_file, staged_folder
from enface.media.listing import list_media
from enface.progress import Progress, silent
from enface.shape.model import FaceModel, as_model

Table = list[dict[str, float | str]]


def evaluate_frontalize(
    data: PathLike | None = None,
    output: PathLike | None = None,
    *,
    ict: PathLike | None = None,
    outliers: bool = False,
    trials: int = 500,
    seed: int = 0,
    face_model: FaceModel | PathLike | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> dict[str, Table]:
    """Return tables by name, and write each as NAME.csv if there is an `output` folder.

    `data` holds turned and frontal pairs (table `pairs`). With `ict`, it holds frontal clips to
    render as turned heads instead (table `rendered`). `outliers` adds that simulation and its plot.
    """
    if data is None and (ict is not None or not outliers):
        raise UsageError("give the pairs or clips to score, or ask for --outliers alone")
    names = [] if data is None else ["pairs.csv" if ict is None else "rendered.csv"]
    names += ["outliers.csv", "outliers.png"] * outliers
    if output is not None:
        sources = [] if data is None else [Path(data)]
        check_targets([Path(output, name) for name in names], overwrite=overwrite, sources=sources)
    model, tables = as_model(face_model), {}
    if data is not None and ict is not None:
        tables["rendered"] = score_rendered(
            _clips(Path(data)), ict, face_model=model, progress=progress
        )
    elif data is not None:
        tables["pairs"] = score_pairs(read_pairs(data), face_model=model, progress=progress)
    if outliers:
        errors = simulation.simulate_outliers(trials=trials, seed=seed, progress=progress)
        tables["outliers"] = [
            {
                "outliers %": str(percent),
                **dict(zip(simulation.ESTIMATORS, row[:, 0].tolist(), strict=True)),
            }
            for percent, row in zip(simulation.OUTLIER_PERCENTS, errors, strict=True)
        ]
    if output is not None:
        with staged_folder(Path(output)) as stage:
            for name, table in tables.items():
                with (stage / f"{name}.csv").open("w", newline="") as file:
                    csv.writer(file).writerows([table[0], *(row.values() for row in table)])
            if outliers:
                simulation.plot_outliers(errors, stage / "outliers.png")
    return tables


def _clips(data: Path) -> list[Path]:
    clips = [data / name for name in list_media(data)] if data.is_dir() else [existing_file(data)]
    if not clips:
        raise InputError(f"{data}: holds no videos")
    return clips
