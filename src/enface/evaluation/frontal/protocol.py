"""`enface evaluate frontalize`: which protocols to run, and their files."""

from pathlib import Path

from enface.core.errors import UsageError
from enface.core.files import PathLike, existing_file
from enface.core.progress import Progress, silent
from enface.core.staging import staged_folder
from enface.core.tables import markdown_table
from enface.core.threads import serial_libraries
from enface.datasets.listing import media_paths
from enface.evaluation.common import Scores, limited, scoring, write_scores
from enface.evaluation.frontal import outliers as simulation
from enface.evaluation.frontal.pairs import read_pairs, score_pairs
from enface.evaluation.frontal.rendered import score_rendered
from enface.face.shape.model import FaceModel, as_model

_TITLES = {
    "pairs": "ZNCC of the mouth against the frontal camera",
    "rendered": "Synthetic heads: ZNCC, pose error in degrees, and lips against the frontal render",
    "outliers": "Simulated outliers: RMS rotation error in degrees",
}


@serial_libraries()
def evaluate_frontalize(
    data: PathLike | None = None,
    output: PathLike | None = None,
    *,
    ict: PathLike | None = None,
    outliers: bool = False,
    trials: int = 500,
    limit: int | None = None,
    seed: int = 0,
    face_model: FaceModel | PathLike | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> dict[str, Scores]:
    """Score frontalization against a frontal camera, for all four methods.

    Returns tables by name: `pairs` or `rendered` for the `data`, and `outliers` for the simulation.

    Parameters
    ----------
    data
        Pairs of turned and frontal recordings, as a table or a folder. With `ict`, frontal clips to
        render as turned heads instead.
    output
        A folder that gets each table as NAME.csv.
    ict
        ICT-FaceKit's `ict_face.npz`, the geometry of the synthetic heads.
    outliers
        Also run the simulation of outlying landmarks, and plot it in `output`.
    trials
        The number of trials in that simulation, for each share of outliers.
    """
    if data is None and (ict is not None or not outliers):
        raise UsageError("give the pairs or clips to score, or ask for `outliers=True` alone")
    names = [] if data is None else ["pairs.csv" if ict is None else "rendered.csv"]
    names += ["outliers.csv", "outliers.png"] * outliers
    sources = [] if data is None else [Path(data)]
    with scoring(output, names, limit=limit, overwrite=overwrite, sources=sources):
        model, tables = as_model(face_model), {}
        if data is not None and ict is not None:
            clips = media_paths(data) if Path(data).is_dir() else [existing_file(data)]
            tables["rendered"] = score_rendered(
                limited(clips, limit), ict, face_model=model, progress=progress
            )
        elif data is not None:
            pairs = limited(read_pairs(data), limit)
            tables["pairs"] = score_pairs(pairs, face_model=model, progress=progress)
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
                    write_scores(stage, table, f"{name}.csv")
                if outliers:
                    simulation.plot_outliers(errors, stage / "outliers.png")
    return tables


def format_table(tables: dict[str, Scores]) -> str:
    """Markdown: each table under its title."""
    parts = []
    for name, table in tables.items():
        rows = [[f"{v:.3f}" if isinstance(v, float) else str(v) for v in r.values()] for r in table]
        parts += [_TITLES[name], markdown_table(list(table[0]), rows)]
    return "\n\n".join(parts)
