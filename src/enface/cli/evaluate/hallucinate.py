import json
from pathlib import Path
from typing import Annotated

import typer

from enface.cli import options
from enface.cli.console import progress_bar


def hallucinate(
    folder: Annotated[
        Path,
        typer.Argument(
            metavar="FOLDER",
            help="A subfolder of photos for each person, or photos and a labels.tsv.",
        ),
    ],
    output: options.ScoresFolder = None,
    solver: Annotated[
        list[str] | None,
        typer.Option(
            metavar="LIST",
            help="Any of eigen, position, tlcr, published, paper, subspace and patches; with +3d "
            "after a name, 3D alignment. By default, all.",
        ),
    ] = None,
    scale: Annotated[
        list[str] | None, typer.Option(metavar="LIST", help="From 2 to 16. By default, 4.")
    ] = None,
    blur: Annotated[
        list[str] | None,
        typer.Option(metavar="LIST", help="As `enface hallucinate` takes it. By default, 0."),
    ] = None,
    noise_level: Annotated[
        list[str] | None, typer.Option(metavar="LIST", help="In grey levels. By default, 0.")
    ] = None,
    photos: Annotated[
        list[str] | None,
        typer.Option(metavar="LIST", help="Gallery photos of each person. By default 0, for all."),
    ] = None,
    strangers: Annotated[
        bool, typer.Option("--strangers", help="Also take each probe's person out of the gallery.")
    ] = False,
    size: Annotated[
        int | None,
        typer.Option(
            metavar="N", help="The inputs' height. By default 20, or the crops' over the scale."
        ),
    ] = None,
    limit: options.Limit = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Compare ways to restore tiny faces: PSNR, SSIM and, with -o, contact sheets.

    The first value of each list makes the base condition. Every other value changes it in that one
    respect. Baselines are tuned for each condition, on probes that are not scored.

    \b
    Examples:
      enface evaluate hallucinate faces/orl --scale 8 -o scores/
      enface evaluate hallucinate faces/pointing04 --noise-level 0,5 --solver tlcr,patches+3d
    """
    from enface.evaluation.hallucination.contestants import SOLVERS
    from enface.evaluation.hallucination.protocol import evaluate_hallucinate, format_table

    with progress_bar() as progress:
        rows = evaluate_hallucinate(
            folder,
            output,
            solvers=solver or SOLVERS,
            scales=scale or [4],
            blurs=blur or [0],
            noise_levels=noise_level or [0],
            photos=photos or [0],
            strangers=strangers,
            size=size,
            limit=limit,
            seed=seed,
            overwrite=overwrite,
            progress=progress,
        )
    print(json.dumps(rows, indent=2) if as_json else format_table(rows))
