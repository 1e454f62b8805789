import json
from pathlib import Path
from typing import Annotated

import typer

from enface.cli import options
from enface.cli.console import progress_bar, say
from enface.errors import InputError


def lipread(
    videos: Annotated[list[str], typer.Argument(metavar="VIDEO...", help="Videos of a face.")],
    as_json: options.Json = False,
    model: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Your own model, or a published LRW checkpoint."),
    ] = None,
    labels: options.Labels = None,
    face: options.Face = "largest",
    method: options.RecordedMethod = None,
    grammar: options.Grammar = True,
) -> None:
    """Read the words spoken in videos, from the picture alone.

    Prints a line a video: its path, a tab, and the words; or with --json, times and confidences
    too. The shipped model knows 51 words (the GRID corpus's commands, such as "bin blue at f two
    now") and one speaker. For anything else, train a model with `enface train lipread`.

    \b
    Examples:
      enface lipread clip.mp4
      enface lipread clips/*.mp4 --json --model mine.safetensors
    """
    from enface.lipreading import api

    reader = api.load_reader(model, labels=labels)
    failures = 0
    for video in videos:
        try:
            with progress_bar() as progress:
                reading = api.lipread(
                    video,
                    model=reader,
                    face=face,
                    method=method,
                    grammar=grammar,
                    progress=progress,
                )
        except InputError as error:
            say(str(error))
            failures += 1
            continue
        words = [
            {"word": w.text, "start": w.start, "end": w.end, "confidence": round(w.confidence, 3)}
            for w in reading.words
        ]
        facts = {"path": video, "text": reading.text, "confidence": round(reading.confidence, 3)}
        line = json.dumps(facts | {"words": words}) if as_json else f"{video}\t{reading.text}"
        print(line, flush=True)
    if model is None and failures < len(videos):
        say("the shipped model knows 51 words (GRID's commands) and one speaker")
    if failures:
        raise typer.Exit(1)
