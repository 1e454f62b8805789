from pathlib import Path
from typing import Annotated

import typer

from enface.cli import options
from enface.cli.console import progress_bar


def enhance(
    videos: Annotated[
        Path, typer.Argument(metavar="VIDEOS", help="A folder of clips with clean speech.")
    ],
    output: options.OutputFile,
    model: Annotated[
        str, typer.Option(metavar="NAME", help="mask, a-vae, av-cvae or res-av-cvae.")
    ] = "mask",
    noise: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Noise recordings, for the mask model.")
    ] = None,
    speech: Annotated[
        Path | None, typer.Option(metavar="DIR", help="More voices, without video, for it too.")
    ] = None,
    split: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A table of clip and split (train or val)."),
    ] = None,
    method: options.Method = "dynamic",
    steps: Annotated[
        int | None, typer.Option(min=1, help="By default, as many as the shipped model had.")
    ] = None,
    bf16: Annotated[
        bool, typer.Option("--bf16", help="Compute in bfloat16: faster on recent hardware.")
    ] = False,
    device: Annotated[str, typer.Option(metavar="NAME", help="auto, cpu, cuda, ...")] = "auto",
    seed: options.Seed = 0,
    overwrite: options.Overwrite = False,
) -> None:
    """Train a speech enhancer. A run that was stopped resumes when it is repeated.

    \b
    Examples:
      enface train enhance clips/ --noise noises/ --speech voices/ -o mine.safetensors
      enface train enhance clips/ --model av-cvae -o prior.safetensors
    """
    from enface.enhancement.training import train_enhancer

    with progress_bar() as progress:
        train_enhancer(
            videos,
            output,
            model=model,
            noise=noise,
            speech=speech,
            split=split,
            method=method,
            steps=steps,
            bf16=bf16,
            device=device,
            seed=seed,
            overwrite=overwrite,
            progress=progress,
        )
    print(output)
