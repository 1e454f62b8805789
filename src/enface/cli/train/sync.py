from pathlib import Path
from typing import Annotated

import typer

from enface.cli import options
from enface.cli.console import progress_bar


def sync(
    folder: Annotated[
        Path,
        typer.Argument(
            metavar="FOLDER", help="A prepared corpus or raw videos, in sync and clean."
        ),
    ],
    output: options.OutputFile,
    speech: Annotated[Path, typer.Option(metavar="DIR", help="Hours of speech by many people.")],
    noise: Annotated[Path, typer.Option(metavar="DIR", help="Noise recordings to mix in.")],
    transcripts: options.Transcripts = None,
    teacher: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="A wav2vec 2.0 model on the hub, or its folder."),
    ] = None,
    steps: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="By default as the shipped model had.")
    ] = None,
    bf16: options.Bf16 = False,
    device: options.Device = "auto",
    seed: options.Seed = 0,
    audio_track: options.AudioTrack = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Train the network that predicts lips from sound, for `sync` and `speakers`.

    A teacher is fitted on the videos, and gives lips to the speech. A stopped run resumes when it
    is repeated.

    \b
    Example:
      enface train sync clips/ --speech voices/ --noise noises/ -o mine.safetensors
    """
    from enface.synchrony.training.api import train_sync

    with progress_bar() as progress:
        train_sync(
            folder,
            output,
            speech=speech,
            noise=noise,
            transcripts=transcripts or (),
            teacher=teacher,
            steps=steps,
            bf16=bf16,
            device=device,
            seed=seed,
            audio_track=audio_track,
            overwrite=overwrite,
            progress=progress,
        )
    print(output)
