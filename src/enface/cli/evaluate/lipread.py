import json
from pathlib import Path
from typing import Annotated

import typer

from enface.cli import options
from enface.cli.console import progress_bar
from enface.learning.extra import require_speech_extra


def lipread(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Raw videos.")],
    transcripts: Annotated[
        list[Path] | None,
        typer.Option(metavar="TABLE", help="Transcripts and splits, as in prepare; repeat it."),
    ] = None,
    timings: Annotated[
        Path | None,
        typer.Option(metavar="TABLE", help="Columns clip, start_s, end_s, word: isolated words."),
    ] = None,
    split: Annotated[str, typer.Option(metavar="NAME", help="The split to test on.")] = "test",
    model: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE", help="A model to test; repeat it. By default, the shipped two."
        ),
    ] = None,
    labels: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A published checkpoint's list of words.")
    ] = None,
    ict: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="ict_face.npz, to test under synthetic head turns too."),
    ] = None,
    turns: Annotated[
        str | None, typer.Option(metavar="LIST", help="Which: 0, 15, 30, moving. By default, all.")
    ] = None,
    grammar: Annotated[bool, typer.Option(help="Hold the words to the model's grammar.")] = True,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, not a table.")] = False,
    seed: options.Seed = 0,
) -> None:
    """Measure what frontalization is worth to lip reading (Table 3).

    Each model is tested on 2D crops and on frontal views of the same videos.

    \b
    Example:
      enface evaluate lipread videos/ --transcripts transcripts.csv --ict ict_face.npz
    """
    require_speech_extra("lip reading")
    from enface.evaluation.lipreading.protocol import evaluate_lipread, format_table

    with progress_bar() as progress:
        rows = evaluate_lipread(
            folder,
            transcripts=transcripts or (),
            timings=timings,
            split=split,
            models=model or (),
            labels=labels,
            ict=ict,
            turns=turns,
            grammar=grammar,
            seed=seed,
            progress=progress,
        )
    print(json.dumps(rows, indent=2) if as_json else format_table(rows))
