import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from enface.cli import options
from enface.cli.console import progress_bar, say
from enface.cli.head_start import start_helpers_for


def enhance(
    video: Annotated[Path, typer.Argument(metavar="VIDEO", help="A video, or a sound file.")],
    output: Annotated[
        Path,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="The file to write; with --face all, also a folder.",
        ),
    ],
    audio: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Sound to clean in place of the video's own."),
    ] = None,
    face: options.FaceOrAll = "largest",
    only_seen: Annotated[
        bool,
        typer.Option("--only-seen", help="Also remove voices heard while this person listens."),
    ] = False,
    noise_only: Annotated[bool, typer.Option("--noise-only", help="Remove no voice.")] = False,
    strength: Annotated[
        float, typer.Option(metavar="SHARE", help="How much to remove, from 0 to 1.")
    ] = 1.0,
    learn: Annotated[
        bool, typer.Option(help="First learn the voices, where they are also heard alone.")
    ] = True,
    removed: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write what was taken out, to listen to.")
    ] = None,
    model: Annotated[
        str,
        typer.Option(metavar="NAME", help="mask, a-vae, av-cvae, res-av-cvae, or a model's file."),
    ] = "mask",
    method: options.RecordedMethod = None,
    fov: options.Fov = None,
    device: options.Device = "auto",
    as_json: options.Json = False,
    audio_track: options.AudioTrack = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Free the seen person's voice from noise and from voices that talk over it.

    The result is a .wav or .flac file, or a video with the picture copied. Where the lips cannot
    be followed or do not match the sound, only noise is removed.

    \b
    Examples:
      enface enhance interview.mp4 -o clean.mp4
      enface enhance panel.mp4 --face left --only-seen -o left.wav
      enface enhance panel.mp4 --face all -o voices/
      enface enhance panel.mp4 --face all -o tracks.mov
    """
    start_helpers_for(video)

    from enface import enhancement

    with progress_bar() as progress:
        result = enhancement.enhance(
            video,
            output,
            audio=audio,
            face=face,
            only_seen=only_seen,
            noise_only=noise_only,
            strength=strength,
            learn=learn,
            removed=removed,
            model=model,
            method=method,
            fov=fov,
            device=device,
            audio_track=audio_track,
            overwrite=overwrite,
            progress=progress,
        )
    reports = result.reports
    for report in reports:
        say(str(report))
    if as_json:
        print(json.dumps([asdict(report) for report in reports], indent=2, default=str))
    else:
        print(*dict.fromkeys(report.path for report in reports), sep="\n")
