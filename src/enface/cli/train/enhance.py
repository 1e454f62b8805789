from pathlib import Path
from typing import Annotated

import typer

from enface.cli import options
from enface.cli.console import progress_bar


def enhance(
    folder: Annotated[
        Path,
        typer.Argument(
            metavar="FOLDER",
            help="A prepared corpus, or raw videos: one person each, with clean sound.",
        ),
    ],
    output: options.OutputFile,
    model: Annotated[
        options.Name, typer.Option(metavar="NAME", help="mask, a-vae, av-cvae or res-av-cvae.")
    ] = "mask",
    start_from: options.StartFrom = None,
    noise: options.Noise = None,
    speech: options.Speech = None,
    transcripts: options.Transcripts = None,
    method: options.RecordedMethod = None,
    steps: Annotated[
        int | None,
        typer.Option(
            min=1,
            metavar="N",
            help="By default as many as the shipped model had, or 1000 to fine-tune.",
        ),
    ] = None,
    learning_rate: Annotated[
        float | None,
        typer.Option(metavar="X", help="The peak rate: 0.003, or 0.0006 when fine-tuning."),
    ] = None,
    bf16: options.Bf16 = False,
    device: options.Device = "auto",
    seed: options.Seed = 0,
    audio_track: options.AudioTrack = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Train a speech enhancer. A run that was stopped resumes when it is repeated.

    The mask model needs --noise. It does better on strangers the more people --speech has.

    \b
    Examples:
      enface train enhance clips/ --noise noises/ --speech voices/ -o mine.safetensors
      enface train enhance clips/ --model av-cvae -o prior.safetensors
    """
    from enface.enhancement.training.api import train_enhance

    with progress_bar() as progress:
        train_enhance(
            folder,
            output,
            model=model,
            start_from=start_from,
            noise=noise,
            speech=speech,
            transcripts=transcripts or (),
            method=method,
            steps=steps,
            learning_rate=learning_rate,
            bf16=bf16,
            device=device,
            seed=seed,
            audio_track=audio_track,
            overwrite=overwrite,
            progress=progress,
        )
    print(output)
