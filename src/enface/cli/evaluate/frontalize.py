from pathlib import Path
from typing import Annotated

import typer

from enface.cli import options
from enface.cli.console import progress_bar

_TITLES = {
    "pairs": "ZNCC of the mouth against the frontal camera",
    "rendered": "Synthetic heads: ZNCC, pose error in degrees, and lips against the frontal render",
    "outliers": "Simulated outliers: RMS rotation error in degrees",
}


def frontalize(
    data: Annotated[
        Path | None,
        typer.Argument(
            metavar="[DATA]",
            help="A table of turned, frontal and yaw, or a folder with frontal/ beside 30/, 45/...",
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="DIR", help="Also write tables and plots."),
    ] = None,
    ict: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Render DATA's frontal clips as turned ICT heads."),
    ] = None,
    outliers: Annotated[
        bool, typer.Option("--outliers", help="Run the outlier simulation.")
    ] = False,
    trials: Annotated[
        int, typer.Option(min=1, max=100_000, help="Trials at each share of outliers.")
    ] = 500,
    seed: options.Seed = 0,
    face_model: options.FaceModelFile = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Score the frontal view against a frontal camera, for all four methods.

    \b
    Examples:
      enface evaluate frontalize pairs.csv
      enface evaluate frontalize clips/ --ict ict_face.npz
      enface evaluate frontalize --outliers -o results/
    """
    from enface.evaluation.frontal.protocol import evaluate_frontalize
    from enface.tables import markdown_table

    with progress_bar() as progress:
        tables = evaluate_frontalize(
            data,
            output,
            ict=ict,
            outliers=outliers,
            trials=trials,
            seed=seed,
            face_model=face_model,
            overwrite=overwrite,
            progress=progress,
        )
    for name, table in tables.items():
        rows = [[f"{v:.3f}" if isinstance(v, float) else str(v) for v in r.values()] for r in table]
        print(_TITLES[name], markdown_table(list(table[0]), rows), sep="\n\n", end="\n\n")
