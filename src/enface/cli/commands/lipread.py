import json
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from enface.cli import options
from enface.cli.batch import each_video
from enface.cli.console import say
from enface.cli.head_start import start_helpers_for
from enface.core.errors import UsageError

if TYPE_CHECKING:
    from enface.lipreading import Reading


def lipread(
    videos: Annotated[list[str], typer.Argument(metavar="VIDEO...", help="Videos of a face.")],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write .srt, .vtt or .TextGrid too."),
    ] = None,
    as_json: options.Json = False,
    model: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A checkpoint of auto_avsr or LRW, or your own model."),
    ] = None,
    tokenizer: options.Tokenizer = None,
    labels: options.Labels = None,
    face: options.FaceOrAll = "largest",
    method: options.RecordedMethod = None,
    fov: options.Fov = None,
    device: options.Device = "auto",
    grammar: options.Grammar = True,
    greedy: options.Greedy = False,
    audio_track: options.AudioTrack = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Read the words spoken in videos, from the picture alone.

    Prints a line a video: its path, a tab, and the words; or with --json, times and confidences
    too. For open speech, give one of auto_avsr's visual checkpoints. The shipped model knows 51
    words (the GRID corpus's commands, such as "bin blue at f two now") and one speaker.

    \b
    Examples:
      enface lipread talk.mp4 --model vsr_trlrs3_base.pth --tokenizer unigram5000.model -o talk.srt
      enface lipread clips/*.mp4 --json --model mine.safetensors
    """
    if output and len(videos) > 1:
        raise UsageError("-o goes with one video")
    start_helpers_for(Path(videos[0]))

    from enface import lipreading

    reader = lipreading.load_reader(model, labels=labels, tokenizer=tokenizer)
    read = partial(
        lipreading.lipread,
        output=output,
        model=reader,
        face=face,
        method=method,
        fov=fov,
        device=device,
        grammar=grammar,
        greedy=greedy,
        audio_track=audio_track,
        overwrite=overwrite,
    )
    is_warned = model is not None
    for video, reading in each_video(videos, read):
        if reading.words and not is_warned:
            say("the shipped model knows 51 words (GRID's commands) and one speaker")
            is_warned = True
        print(
            json.dumps({"path": video, **_facts(reading)}) if as_json else _lines(video, reading),
            flush=True,
        )


def _facts(reading: "Reading") -> dict[str, Any]:
    words = [
        {
            "word": w.text,
            "start": w.start,
            "end": w.end,
            "confidence": round(w.confidence, 3),
            "face": w.face,
        }
        for w in reading.words
    ]
    facts = {"text": reading.text, "confidence": round(reading.confidence, 3), "words": words}
    return facts | ({"guess": _facts(reading.guess)} if reading.guess else {})


def _lines(video: str, reading: "Reading") -> str:
    """One line, or one for each of several faces."""
    faces = sorted({word.face for word in reading.words})
    if len(faces) < 2:
        return f"{video}\t{reading.text}"
    said = (" ".join(word.text for word in reading.words if word.face == face) for face in faces)
    return "\n".join(f"{video}\tface {n}\t{text}" for n, text in zip(faces, said, strict=True))
