from pathlib import Path
from typing import Annotated

import typer

from enface.cli import options
from enface.cli.console import progress_bar
from enface.cli.head_start import start_helpers_for


def speakers(
    video: Annotated[Path, typer.Argument(metavar="VIDEO", help="A video with sound.")],
    output: options.OutputFolder,
    audio: options.Audio = None,
    transcribe: Annotated[
        bool, typer.Option("--transcribe", help="Write what each says, and subtitles.")
    ] = False,
    whisper: options.Whisper = "small",
    language: Annotated[
        str | None, typer.Option(metavar="NAME", help="Such as en; it settles a doubt.")
    ] = None,
    device: options.Device = "auto",
    names: Annotated[
        list[str] | None,
        typer.Option(metavar="LIST", help="Names for faces and voices: 1=Ana,2=Ben,voice1=Host."),
    ] = None,
    max_offset: options.MaxOffset = None,
    method: options.Method = "dynamic",
    fov: options.Fov = None,
    model: options.SyncModel = None,
    audio_track: options.AudioTrack = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Find who speaks when, by each face's lips and by each voice.

    Writes speakers.csv, speakers.rttm, faces.csv and timeline.png. A face's number is the one that
    --face takes in other commands.

    \b
    Examples:
      enface speakers debate.mp4 -o who/
      enface speakers debate.mp4 -o who/ --transcribe --names 1=Ana,2=Ben
    """
    start_helpers_for(video)

    from enface.diarization import api

    with progress_bar() as progress:
        result = api.speakers(
            video,
            output,
            audio=audio,
            transcribe=transcribe,
            whisper=whisper,
            language=language,
            max_offset=max_offset,
            method=method,
            fov=fov,
            names=names,
            device=device,
            model=model,
            audio_track=audio_track,
            overwrite=overwrite,
            progress=progress,
        )
    print(*result.files, sep="\n")
