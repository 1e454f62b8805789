from pathlib import Path
from typing import Annotated

import typer

from enface.cli import options
from enface.cli.console import progress_bar
from enface.cli.head_start import start_helpers_for


def measure(
    videos: Annotated[
        list[Path],
        typer.Argument(metavar="VIDEO...", help="Videos, or folders of them or of frames."),
    ],
    output: options.OutputFile,
    align: Annotated[
        bool,
        typer.Option("--align", help="A row a phone, from the English .txt or .lab beside each."),
    ] = False,
    dictionary: Annotated[
        Path | None, typer.Option(metavar="FILE", help="More words for --align, in ARPAbet.")
    ] = None,
    textgrid: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A row for each interval of this TextGrid.")
    ] = None,
    tier: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The tier. Alone: of the TextGrid beside each video."),
    ] = None,
    timings: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="Intervals: clip, start, end and label.")
    ] = None,
    offset: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="How late the sound is. By default, as sync finds."),
    ] = None,
    speakers: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="Each clip's speaker; else its folder.")
    ] = None,
    at: Annotated[
        str, typer.Option(metavar="LIST", help="Where in an interval to take values, in percent.")
    ] = "25,50,75",
    eye_distance: Annotated[
        str | None,
        typer.Option(metavar="MM", help="Between the pupils; or a table of that by speaker."),
    ] = None,
    normalise: Annotated[
        bool, typer.Option("--normalise", help="Give each measure as a z-score within its speaker.")
    ] = False,
    events: Annotated[
        bool,
        typer.Option("--events", help="Write each video's closures and gestures as a TextGrid."),
    ] = False,
    plot: Annotated[
        bool, typer.Option("--plot", help="Draw each video's spectrogram, tracks and tier.")
    ] = False,
    sheet: Annotated[
        bool, typer.Option("--sheet", help="Show each token's mouth and edges, outliers first.")
    ] = False,
    figures: Annotated[
        options.Name | None,
        typer.Option(metavar="FORMAT", help="Mean trajectories and vowels: pdf or svg."),
    ] = None,
    labels: Annotated[
        list[str] | None,
        typer.Option(metavar="LIST", help="The labels in the figures. By default, the commonest."),
    ] = None,
    measures: Annotated[
        list[str] | None,
        typer.Option(metavar="LIST", help="The measures in the figures. By default opening,width."),
    ] = None,
    face: Annotated[
        options.Name | None,
        typer.Option(metavar="WHO", help="As in frontalize; with --align by default who speaks."),
    ] = None,
    method: options.Method = "dynamic",
    audio_track: options.AudioTrack = None,
    fps: options.Fps = None,
    fov: options.Fov = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Measure lip opening, width, jaw and more in millimetres, as one CSV table.

    With -o lips.csv, all other files go in the folder lips/. The exit status is 1 if any video
    could not be measured.

    \b
    Examples:
      enface measure clips/ -o lips.csv
      enface measure clips/ --align -o phones.csv
      enface measure talk.mp4 --textgrid talk.TextGrid --tier phones -o phones.csv --plot
    """
    start_helpers_for(videos[0])

    from enface.phonetics import api

    with progress_bar() as progress:
        result = api.measure(
            videos,
            output,
            align=align,
            dictionary=dictionary,
            textgrid=textgrid,
            tier=tier,
            timings=timings,
            offset=offset,
            speakers=speakers,
            at=at,
            eye_distance=eye_distance,
            normalise=normalise,
            events=events,
            plot=plot,
            sheet=sheet,
            figures=figures,
            labels=",".join(labels or ()),
            measures=measures,
            face=face,
            method=method,
            audio_track=audio_track,
            fps=fps,
            fov=fov,
            overwrite=overwrite,
            progress=progress,
        )
    print(*result.files, sep="\n")
    raise typer.Exit(1 if result.failures else 0)
