from pathlib import Path
from typing import Annotated

import typer

from enface.cli import options
from enface.cli.console import progress_bar


def lipread(
    corpus: Annotated[
        Path, typer.Argument(metavar="CORPUS", help="A folder of `enface prepare`, in any layout.")
    ],
    output: options.OutputFile,
    timings: options.Timings = None,
    start_from: options.StartFrom = None,
    labels: options.Labels = None,
    tokenizer: options.Tokenizer = None,
    network: Annotated[
        options.Name | None,
        typer.Option(metavar="NAME", help="small (the default), or full as published."),
    ] = None,
    width: Annotated[
        float | None,
        typer.Option(metavar="X", help="Share of the published channels: small 0.25, full 1."),
    ] = None,
    units: Annotated[
        options.Name | None,
        typer.Option(
            metavar="NAME", help="words or letters; by default, by the vocabulary's size."
        ),
    ] = None,
    method: options.RecordedMethod = None,
    epochs: Annotated[
        int, typer.Option(min=1, metavar="N", help="Passes over the training clips.")
    ] = 40,
    batch_size: Annotated[int, typer.Option(min=1, metavar="N", help="Clips a step.")] = 16,
    learning_rate: Annotated[
        float | None,
        typer.Option(metavar="X", help="The peak rate: 0.004, or 0.0005 when fine-tuning."),
    ] = None,
    patience: Annotated[
        int, typer.Option(min=1, metavar="N", help="Stop after this many validations with no gain.")
    ] = 8,
    bf16: options.Bf16 = False,
    device: options.Device = "auto",
    loader_threads: Annotated[
        int, typer.Option(min=0, metavar="N", help="Threads that read and augment.")
    ] = 0,
    seed: options.Seed = 0,
    overwrite: options.Overwrite = False,
) -> None:
    """Train or fine-tune a lip reader on a prepared corpus.

    With --timings, both heads are trained. --start-from takes a published checkpoint too.
    Repeat the command to resume an interrupted run.

    \b
    Examples:
      enface prepare videos/ -o corpus/ --transcripts transcripts.csv
      enface train lipread corpus/ -o mine.safetensors --start-from shipped
    """
    from enface.lipreading.training.api import train_lipread

    with progress_bar() as progress:
        train_lipread(
            corpus,
            output,
            timings=timings,
            start_from=start_from,
            labels=labels,
            tokenizer=tokenizer,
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
            loader_threads=loader_threads,
            seed=seed,
            overwrite=overwrite,
            progress=progress,
        )
    print(output)
