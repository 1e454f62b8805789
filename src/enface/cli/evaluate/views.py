import json
from pathlib import Path
from typing import Annotated

import typer

from enface.cli import options
from enface.cli.console import progress_bar


def views(
    clips: Annotated[
        Path,
        typer.Argument(
            metavar="CLIPS",
            help="A prepared corpus; or videos, by person or in LRW's folders.",
        ),
    ],
    output: options.ScoresFolder = None,
    crops: Annotated[
        list[Path] | None, typer.Option(metavar="DIR", help="Another tool's crops, as .npz files.")
    ] = None,
    baseline: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="The views or --crops to compare with. By default, the usual crop."
        ),
    ] = None,
    limit: options.Limit = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Test whether our mouth views hold more speech than the usual crop, by head angle.

    Each difference comes with its 95% confidence interval, and a verdict on whether it is more
    than noise.

    \b
    Examples:
      enface evaluate views corpus/ --limit 300
      enface evaluate views lrw/ --crops lrw-cropped/
    """
    from enface.evaluation.frontal.usefulness import evaluate_views, format_table

    with progress_bar() as progress:
        rows = evaluate_views(
            clips,
            output,
            crops=crops or (),
            baseline=baseline,
            limit=limit,
            seed=seed,
            overwrite=overwrite,
            progress=progress,
        )
    print(json.dumps(rows, indent=2) if as_json else format_table(rows))
