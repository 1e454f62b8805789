import json
from pathlib import Path
from typing import Annotated

import typer

from enface.cli import options
from enface.cli.console import progress_bar


def enhance(
    folder: Annotated[
        Path,
        typer.Argument(metavar="FOLDER", help="Clean videos, or the root of COG-MHEAR scenes."),
    ],
    output: options.ScoresFolder = None,
    noise: options.Noise = None,
    speech: options.Speech = None,
    transcripts: options.Transcripts = None,
    split: options.Split = None,
    model: Annotated[
        list[str] | None,
        typer.Option(metavar="LIST", help="The models' names or files. By default, all four."),
    ] = None,
    method: Annotated[
        list[options.Name] | None,
        typer.Option(
            metavar="LIST",
            help="How head motion is removed. By default: similarity, robust and dynamic.",
        ),
    ] = None,
    snr: Annotated[
        list[str] | None,
        typer.Option(metavar="LIST", help="Ratios to mix at, in dB. By default, -10 to 10."),
    ] = None,
    ict: options.Ict = None,
    limit: options.Limit = None,
    write_scenes: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep the mixtures as COG-MHEAR scenes.")
    ] = None,
    write_enhanced: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep each system's results.")
    ] = None,
    seed: options.Seed = 0,
    device: options.Device = "auto",
    as_json: options.Json = False,
    audio_track: options.AudioTrack = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Score the enhancers by SI-SDR, STOI and, if installed, PESQ (Table 4).

    Without --noise and --speech, FOLDER is read as COG-MHEAR scenes, and the default split is dev.

    \b
    Examples:
      enface evaluate enhance clips/ --noise noises/ --speech voices/ --ict ict_face.npz
      enface evaluate enhance avsec3/ --model mask --method dynamic --write-enhanced out/
    """
    from enface.enhancement.catalog import MODELS
    from enface.evaluation.enhancement.protocol import METHODS, evaluate_enhance, format_table

    with progress_bar() as progress:
        rows = evaluate_enhance(
            folder,
            output,
            noise=noise,
            speech=speech,
            transcripts=transcripts or (),
            split=split,
            models=model or MODELS,
            methods=method or METHODS,
            snrs=snr,
            ict=ict,
            limit=limit,
            write_scenes=write_scenes,
            write_enhanced=write_enhanced,
            seed=seed,
            device=device,
            audio_track=audio_track,
            overwrite=overwrite,
            progress=progress,
        )
    print(json.dumps(rows, indent=2) if as_json else format_table(rows))
