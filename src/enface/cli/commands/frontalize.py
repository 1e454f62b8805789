from pathlib import Path
from typing import Annotated

import typer

from enface.cli import options
from enface.cli.console import progress_bar
from enface.cli.head_start import start_helpers_for


def frontalize(
    source: Annotated[Path, typer.Argument(metavar="INPUT", help="A video or a photo.")],
    output: options.OutputFolder,
    outputs: options.Outputs = None,
    crop_size: options.CropSize = 512,
    crop_margin: options.CropMargin = 0.1,
    method: options.Method = "dynamic",
    face: options.Face = "largest",
    fps: options.Fps = None,
    fov: options.Fov = None,
    face_model: options.FaceModelFile = None,
    audio_track: options.AudioTrack = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Turn a video or a photo into steady frontal views.

    Writes mouth.mp4 and face.mp4 with the input's sound, pose.csv and track.npz. With --face all,
    each person gets a folder.

    \b
    Examples:
      enface frontalize talk.mp4 -o out/
      enface frontalize debate.mp4 -o out/ --face all --outputs mouth,preview
    """
    start_helpers_for(source)

    from enface.datasets.outputs import DEFAULT_OUTPUTS
    from enface.frontal import api

    with progress_bar() as progress:
        people = api.frontalize(
            source,
            output,
            outputs=outputs or DEFAULT_OUTPUTS,
            crop_size=crop_size,
            crop_margin=crop_margin,
            method=method,
            face=face,
            fps=fps,
            fov=fov,
            face_model=face_model,
            audio_track=audio_track,
            overwrite=overwrite,
            progress=progress,
        )
    for written in people:
        print(*written.files.values(), sep="\n")
