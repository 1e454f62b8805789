import json
from pathlib import Path
from typing import Annotated

import typer

from enface.cli import options
from enface.cli.console import progress_bar


def frontalize(
    data: Annotated[
        Path | None,
        typer.Argument(
            metavar="[DATA]",
            help="A table of turned, frontal and yaw, or a folder with frontal/ beside 30/, 45/...",
        ),
    ] = None,
    output: options.ScoresFolder = None,
    ict: options.Ict = None,
    outliers: Annotated[
        bool, typer.Option("--outliers", help="Run the outlier simulation.")
    ] = False,
    trials: Annotated[
        int, typer.Option(min=1, max=100_000, metavar="N", help="Trials at each share of outliers.")
    ] = 500,
    limit: options.Limit = None,
    seed: options.Seed = 0,
    face_model: options.FaceModelFile = None,
    as_json: options.Json = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Score the frontal view against a frontal camera, for all four methods.

    \b
    Examples:
      enface evaluate frontalize pairs.csv
      enface evaluate frontalize clips/ --ict ict_face.npz
      enface evaluate frontalize --outliers -o results/
    """
    from enface.evaluation.frontal.protocol import evaluate_frontalize, format_table

    with progress_bar() as progress:
        tables = evaluate_frontalize(
            data,
            output,
            ict=ict,
            outliers=outliers,
            trials=trials,
            limit=limit,
            seed=seed,
            face_model=face_model,
            overwrite=overwrite,
            progress=progress,
        )
    print(json.dumps(tables, indent=2) if as_json else format_table(tables))
