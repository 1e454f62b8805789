from pathlib import Path
from typing import Annotated

import typer

from enface.cli import options
from enface.cli.console import progress_bar
from enface.cli.head_start import start_helpers_for


def gallery(
    folder: Annotated[
        Path,
        typer.Argument(
            metavar="FOLDER", help="Photos or videos, a subfolder a person; or a video."
        ),
    ],
    output: options.OutputFile,
    aligned: Annotated[
        bool,
        typer.Option("--aligned", help="The photos are ready crops of one size: skip the 3D fit."),
    ] = False,
    face: options.FaceOrAll = "all",
    fov: options.Fov = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Build a gallery for `enface hallucinate`.

    Photos may have any size and be in colour or grey. Those with no face, or with several, are
    listed and left out. A video gives sharp and varied frames of each person in it.

    \b
    Example:
      enface gallery photos/ -o family.npz
    """
    start_helpers_for(folder)

    from enface.hallucination import build_gallery

    with progress_bar() as progress:
        built = build_gallery(
            folder,
            output,
            aligned=aligned,
            face=face,
            fov=fov,
            overwrite=overwrite,
            progress=progress,
        )
    counts = (
        f"photos: {len(built)}, people: {len(set(built.people))}, left out: {len(built.skipped)}"
    )
    print(f"{output} ({counts})")
