from pathlib import Path
from typing import Annotated

import typer

from enface.cli import options
from enface.cli.console import progress_bar
from enface.learning.extra import require_speech_extra


def lipread(
    corpus: Annotated[
        Path, typer.Argument(metavar="CORPUS", help="A folder of `enface prepare`, in any layout.")
    ],
    output: options.OutputFile,
    timings: Annotated[
        Path | None,
        typer.Option(
            metavar="TABLE", help="Columns clip, start_s, end_s, word. Trains both heads."
        ),
    ] = None,
    start_from: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Fine-tune a model, an LRW checkpoint, or `shipped`."),
    ] = None,
    labels: Annotated[
        Path | None, typer.Option(metavar="FILE", help="That LRW checkpoint's list of words.")
    ] = None,
    network: Annotated[
        str | None, typer.Option(metavar="NAME", help="small (the default), or full as published.")
    ] = None,
    width: Annotated[
        float | None, typer.Option(help="Share of the published channels: small 0.25, full 1.")
    ] = None,
    units: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="words or letters; by default, by the vocabulary's size."
        ),
    ] = None,
    method: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="How the views were made, if not by enface prepare."),
    ] = None,
    epochs: Annotated[int, typer.Option(min=1, help="Passes over the training clips.")] = 40,
    batch_size: Annotated[int, typer.Option(min=1, help="Clips a step.")] = 16,
    learning_rate: Annotated[
        float | None, typer.Option(help="The peak rate: 0.004, or 0.0005 when fine-tuning.")
    ] = None,
    patience: Annotated[
        int, typer.Option(min=1, help="Stop after this many validations with no gain.")
    ] = 8,
    bf16: Annotated[
        bool, typer.Option("--bf16", help="Compute in 16 bits: faster on hardware that has them.")
    ] = False,
    device: Annotated[
        str, typer.Option(metavar="NAME", help="auto, cpu, cuda, cuda:1...")
    ] = "auto",
    workers: Annotated[int, typer.Option(min=0, help="Threads that read and augment.")] = 0,
    seed: options.Seed = 0,
    overwrite: options.Overwrite = False,
) -> None:
    """Train or fine-tune a lip reader on a prepared corpus.

    Repeat the command to resume an interrupted run.

    \b
    Examples:
      enface prepare videos/ -o corpus/ --transcripts transcripts.csv
      enface train lipread corpus/ -o mine.safetensors --start-from shipped
    """
    require_speech_extra("training a lip reader")
    from enface.lipreading.training import train_lipread

    with progress_bar() as progress:
        train_lipread(
            corpus,
            output,
            timings=timings,
            start_from=start_from,
            labels=labels,
            network=network,
            width=width,
            units=units,
            method=method,
            epochs=epochs,
            batch_size=batch_size,
            learning_rate=learning_rate,
            patience=patience,
            bf16=bf16,
            device=device,
            workers=workers,
            seed=seed,
            overwrite=overwrite,
            progress=progress,
        )
    print(output)
