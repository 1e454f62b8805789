"""Options that mean the same in every command."""

from pathlib import Path
from typing import Annotated

import typer

Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace results that already exist.")]
Seed = Annotated[int, typer.Option(min=0, help="Seed of everything random.")]
OutputFolder = Annotated[
    Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write to.")
]
OutputFile = Annotated[
    Path, typer.Option("--output", "-o", metavar="FILE", help="The file to write.")
]
Face = Annotated[
    str,
    typer.Option(
        metavar="WHO",
        help="Whom to follow: largest, left, right, or a number in order of appearance.",
    ),
]
Method = Annotated[
    str,
    typer.Option(
        metavar="NAME",
        help="dynamic (3D, steadied), robust (3D, frame by frame), similarity or affine (2D).",
    ),
]
FaceModelFile = Annotated[
    Path | None,
    typer.Option("--face-model", metavar="FILE", help="A face model to use in place of ours."),
]
Outputs = Annotated[
    str | None,
    typer.Option(metavar="LIST", help="Any of mouth, face, pose, track, preview, lips, openface."),
]
Fps = Annotated[
    float | None, typer.Option(metavar="N", help="Resample to this frame rate, by timestamp.")
]
