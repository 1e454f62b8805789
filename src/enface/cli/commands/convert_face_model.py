from pathlib import Path
from typing import Annotated

import typer

from enface.cli import options


def convert_face_model(
    source: Annotated[
        Path,
        typer.Argument(
            metavar="MODEL", help="ICT-FaceKit's folder or .npz file, or a Basel .mat or .h5 file."
        ),
    ],
    output: options.OutputFile,
    overwrite: options.Overwrite = False,
) -> None:
    """Convert a dense 3D face model for use with --face-model.

    \b
    Example:
      enface convert-face-model ICT-FaceKit/FaceXModel -o ict.npz
    """
    from enface.face.shape import convert

    convert.convert_face_model(source, output, overwrite=overwrite)
    print(output)
