from pathlib import Path
from typing import Annotated

import typer

from enface.cli import options
from enface.cli.console import progress_bar


def enhance(
    video: Annotated[Path, typer.Argument(metavar="VIDEO", help="A video, or a sound file.")],
    output: options.OutputFile,
    audio: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Sound to clean in place of the video's own."),
    ] = None,
    face: options.Face = "largest",
    only_seen: Annotated[
        bool,
        typer.Option("--only-seen", help="Also remove voices heard while this person listens."),
    ] = False,
    model: Annotated[
        str,
        typer.Option(metavar="NAME", help="mask, a-vae, av-cvae, res-av-cvae, or a model's file."),
    ] = "mask",
    method: options.RecordedMethod = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Free the seen person's voice from noise and from voices that talk over it.

    The result is a .wav or .flac file, or a video with the picture copied. Where the lips cannot
    be followed or do not match the sound, only noise is removed.

    \b
    Examples:
      enface enhance interview.mp4 -o clean.mp4
      enface enhance panel.mp4 --face left --only-seen -o left.wav
    """
    from enface import enhancement

    with progress_bar() as progress:
        enhancement.enhance(
            video,
            output,
            audio=audio,
            face=face,
            only_seen=only_seen,
            model=model,
            method=method,
            overwrite=overwrite,
            progress=progress,
        )
    print(output)
