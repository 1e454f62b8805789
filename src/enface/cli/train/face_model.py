from pathlib import Path
from typing import Annotated

import typer

from enface.cli import options
from enface.cli.console import progress_bar


def face_model(
    data: Annotated[
        Path,
        typer.Argument(
            metavar="DATA",
            help="A folder with a subfolder a person, or a table of file and person.",
        ),
    ],
    output: options.OutputFile,
    identity_modes: Annotated[
        int, typer.Option(min=1, max=200, metavar="N", help="Modes of face shape.")
    ] = 30,
    expression_modes: Annotated[
        int, typer.Option(min=1, max=100, metavar="N", help="Modes of motion.")
    ] = 16,
    overwrite: options.Overwrite = False,
) -> None:
    """Learn a face model from videos and photos of people who face the camera.

    \b
    Example:
      enface train face-model people/ -o my-model.npz
    """
    from enface.frontal.training import train_face_model

    with progress_bar() as progress:
        train_face_model(
            data,
            output,
            identity_modes=identity_modes,
            expression_modes=expression_modes,
            overwrite=overwrite,
            progress=progress,
        )
    print(output)
