import json
from pathlib import Path
from typing import Annotated

import typer

from enface.cli import options
from enface.cli.console import progress_bar


def enhance(
    folder: Annotated[
        Path,
        typer.Argument(metavar="FOLDER", help="Clean videos, or the root of COG-MHEAR scenes."),
    ],
    noise: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Noises to mix the videos with.")
    ] = None,
    speech: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Competing voices to mix them with.")
    ] = None,
    split: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A table of clip and split.")
    ] = None,
    part: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which split: test, or for scenes dev.")
    ] = None,
    model: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A model or its file; repeat it. By default, all four."),
    ] = None,
    method: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="similarity, robust or dynamic. By default, all."),
    ] = None,
    snr: Annotated[
        list[float] | None,
        typer.Option(metavar="DB", help="A ratio to mix at; repeat it. By default, -10 to 10."),
    ] = None,
    ict: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="ict_face.npz, to test under synthetic head motion too."),
    ] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Use only so many clips.")] = None,
    write_scenes: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep the mixtures as COG-MHEAR scenes.")
    ] = None,
    write_enhanced: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep each system's results.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, not a table.")] = False,
    seed: options.Seed = 0,
) -> None:
    """Score the enhancers by SI-SDR, STOI and, if installed, PESQ (Table 4).

    \b
    Examples:
      enface evaluate enhance clips/ --noise noises/ --speech voices/ --ict ict_face.npz
      enface evaluate enhance avsec3/ --model mask --method dynamic --write-enhanced out/
    """
    from enface.enhancement.catalog import MODELS
    from enface.evaluation.enhancement.protocol import METHODS, evaluate_enhance, format_table

    with progress_bar() as progress:
        rows = evaluate_enhance(
            folder,
            noise=noise,
            speech=speech,
            split=split,
            part=part,
            models=model or MODELS,
            methods=method or METHODS,
            snrs=snr,
            ict=ict,
            limit=limit,
            write_scenes=write_scenes,
            write_enhanced=write_enhanced,
            seed=seed,
            progress=progress,
        )
    print(json.dumps(rows, indent=2) if as_json else format_table(rows))
