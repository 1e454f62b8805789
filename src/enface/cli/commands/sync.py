import json
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from enface.cli import options
from enface.cli.batch import each_video
from enface.cli.head_start import start_helpers_for
from enface.core.errors import UsageError

if TYPE_CHECKING:
    from enface.timeline.sync.offset import Synchrony


def sync(
    videos: Annotated[list[str], typer.Argument(metavar="VIDEO...", help="Videos with sound.")],
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FILE", help="Write the video with its sound in step."
        ),
    ] = None,
    audio: options.Audio = None,
    offset: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="With -o: remove this lateness, whatever is found."),
    ] = None,
    max_offset: options.MaxOffset = None,
    method: options.Method = "dynamic",
    fov: options.Fov = None,
    model: options.SyncModel = None,
    as_json: options.Json = False,
    audio_track: options.AudioTrack = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Tell whether the lips say the sound, and how late it is.

    Prints a line a video: its path, the verdict (match, mismatch or unknown), the offset in
    seconds, positive when the sound is late, and the score. With -o, the offset, drift and jumps
    are removed, and the picture is copied.

    \b
    Examples:
      enface sync clips/*.mp4 --json
      enface sync talk.mp4 -o fixed.mp4
      enface sync camera.mp4 --audio recorder.wav -o joined.mkv
    """
    if len(videos) > 1 and (output or audio):
        raise UsageError("-o and --audio go with one video")
    start_helpers_for(Path(videos[0]))

    from enface.synchrony import api
    from enface.timeline.sync.predictor import load_predictor

    match = partial(
        api.sync,
        output=output,
        audio=audio,
        offset=offset,
        max_offset=max_offset,
        method=method,
        fov=fov,
        model=load_predictor(model),
        audio_track=audio_track,
        overwrite=overwrite,
    )
    for video, result in each_video(videos, match):
        print(_json(video, result) if as_json else _line(video, result), flush=True)


def _json(video: str, result: "Synchrony") -> str:
    def rounded(fields: list[tuple[str, object]]) -> dict[str, object]:
        return {name: round(v, 3) if isinstance(v, float) else v for name, v in fields}

    return json.dumps({"path": video, **asdict(result, dict_factory=rounded)})


def _line(video: str, result: "Synchrony") -> str:
    offset = "-" if result.offset is None else f"{result.offset:+.3f}"
    line = f"{video}\t{result.verdict}\t{offset}\t{result.score:.2f}"
    if result.course == "drifts":
        first, *_, last = result.stretches
        return f"{line}\tdrifts from {first.offset:+.2f} to {last.offset:+.2f} s"
    if result.course in ("jumps", "unsure"):
        steps = (f"{part.offset:+.2f} s from {part.start:.1f} s" for part in result.stretches)
        return f"{line}\t{result.course}: {', '.join(steps)}"
    return line
