import json
from pathlib import Path
from typing import Annotated

import typer

from enface.cli import options
from enface.cli.console import progress_bar


def lipread(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Raw videos.")],
    output: options.ScoresFolder = None,
    transcripts: options.Transcripts = None,
    timings: options.Timings = None,
    split: options.Split = None,
    model: Annotated[
        list[str] | None,
        typer.Option(metavar="LIST", help="The models' files. By default, the shipped two."),
    ] = None,
    labels: options.Labels = None,
    tokenizer: options.Tokenizer = None,
    greedy: options.Greedy = False,
    ict: options.Ict = None,
    turns: Annotated[
        list[str] | None,
        typer.Option(
            metavar="LIST", help="With --ict, any of 0, 15, 30 and moving. By default, all."
        ),
    ] = None,
    grammar: options.Grammar = True,
    limit: options.Limit = None,
    seed: options.Seed = 0,
    device: options.Device = "auto",
    as_json: options.Json = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Measure what frontalization is worth to lip reading (Table 3).

    Each model is tested on 2D crops and on frontal views of the same videos.

    \b
    Examples:
      enface evaluate lipread lrs3/ --model vsr_trlrs3_base.pth --tokenizer unigram5000.model
      enface evaluate lipread videos/ --transcripts transcripts.csv --ict ict_face.npz
    """
    from enface.evaluation.lipreading.protocol import evaluate_lipread, format_table

    with progress_bar() as progress:
        rows = evaluate_lipread(
            folder,
            output,
            transcripts=transcripts or (),
            timings=timings,
            split=split,
            models=model or (),
            labels=labels,
            tokenizer=tokenizer,
            greedy=greedy,
            ict=ict,
            turns=turns or None,
            grammar=grammar,
            limit=limit,
            seed=seed,
            device=device,
            overwrite=overwrite,
            progress=progress,
        )
    print(json.dumps(rows, indent=2) if as_json else format_table(rows))
