import json
from pathlib import Path
from typing import Annotated

import typer

from enface.cli import options
from enface.cli.console import progress_bar


def views(
    clips: Annotated[
        Path, typer.Argument(metavar="CLIPS", help="A subfolder for each person, or LRW's folders.")
    ],
    output: options.ScoresFolder = None,
    crops: Annotated[
        list[Path] | None, typer.Option(metavar="DIR", help="Another tool's crops, as .npz files.")
    ] = None,
    limit: options.Limit = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Probe our mouth views and the usual crop for words and sound, by head angle.

    \b
    Examples:
      enface evaluate views lrw/ --limit 300
      enface evaluate views lrw/ --crops lrw-cropped/
    """
    from enface.evaluation.frontal.usefulness import evaluate_views, format_table

    with progress_bar() as progress:
        rows = evaluate_views(
            clips,
            output,
            crops=crops or (),
            limit=limit,
            seed=seed,
            overwrite=overwrite,
            progress=progress,
        )
    print(json.dumps(rows, indent=2) if as_json else format_table(rows))
