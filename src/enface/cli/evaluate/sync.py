import json
from pathlib import Path
from typing import Annotated

import typer

from enface.cli import options
from enface.cli.console import progress_bar


def sync(
    folder: Annotated[
        Path,
        typer.Argument(metavar="FOLDER", help="Clips of one talker each; a subfolder a person."),
    ],
    output: options.ScoresFolder = None,
    method: Annotated[
        list[options.Name] | None,
        typer.Option(
            metavar="LIST", help="How head motion is removed. By default: dynamic and similarity."
        ),
    ] = None,
    model: options.SyncModel = None,
    limit: options.Limit = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
    audio_track: options.AudioTrack = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Score `sync` and `speakers`: added offsets, swapped voices, and turns between two faces.

    \b
    Example:
      enface evaluate sync clips/ -o scores/
    """
    from enface.evaluation.synchrony.protocol import METHODS, evaluate_sync, format_table

    with progress_bar() as progress:
        rows = evaluate_sync(
            folder,
            output,
            methods=method or METHODS,
            model=model,
            limit=limit,
            seed=seed,
            audio_track=audio_track,
            overwrite=overwrite,
            progress=progress,
        )
    print(json.dumps(rows, indent=2) if as_json else format_table(rows))
