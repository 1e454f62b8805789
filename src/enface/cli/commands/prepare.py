import time
from pathlib import Path
from typing import Annotated

import typer

from enface.cli import options
from enface.cli.console import progress_bar, say

_FAILURES_SHOWN = 20


def prepare(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Videos, in any subfolders.")],
    output: options.OutputFolder,
    layout: Annotated[
        options.Name, typer.Option(metavar="NAME", help="folders, auto-avsr, av-hubert or lrw.")
    ] = "folders",
    outputs: options.Outputs = None,
    crop_size: options.CropSize = 512,
    crop_margin: options.CropMargin = 0.1,
    transcripts: options.Transcripts = None,
    tokenizer: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The recipe's SentencePiece .model file.")
    ] = None,
    new_tokenizer: Annotated[
        bool, typer.Option("--new-tokenizer", help="Train the corpus's own tokenizer again.")
    ] = False,
    dataset: Annotated[
        str | None, typer.Option(metavar="NAME", help="auto-avsr's set name; by default FOLDER's.")
    ] = None,
    method: options.Method = "dynamic",
    face: Annotated[
        options.Name | None,
        typer.Option(metavar="WHO", help="As in frontalize; by default the one who speaks."),
    ] = None,
    segment: Annotated[
        bool, typer.Option("--segment", help="A clip for each utterance that is seen being said.")
    ] = False,
    min_confidence: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="Leave out worse lips; 0.5 with --segment."),
    ] = None,
    min_sync: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="Leave out less sure speakers; 0.75 with --segment."),
    ] = None,
    min_text_score: Annotated[
        float, typer.Option(metavar="SHARE", help="Leave out labels that fit the sound worse.")
    ] = 0.8,
    min_face_size: Annotated[
        float, typer.Option(metavar="PIXELS", help="Leave out faces that are less high.")
    ] = 0.0,
    min_sharpness: Annotated[
        float, typer.Option(metavar="SHARE", help="Leave out faces that are more blurred.")
    ] = 0.0,
    max_turn: Annotated[
        float | None,
        typer.Option(metavar="DEGREES", help="Leave out heads that ever turn further."),
    ] = None,
    max_mean_turn: Annotated[
        float | None,
        typer.Option(metavar="DEGREES", help="Leave out heads that turn further on average."),
    ] = None,
    from_manifest: Annotated[
        Path | None,
        typer.Option(metavar="TABLE", help="Cut the clips of a published manifest.csv."),
    ] = None,
    transcribe: Annotated[
        bool, typer.Option("--transcribe", help="Label with Whisper; align and mend labels.")
    ] = False,
    whisper: options.Whisper = "small",
    language: Annotated[
        str | None, typer.Option(metavar="NAME", help="Such as en; other speech is left out.")
    ] = None,
    device: options.Device = "auto",
    val: Annotated[float | None, typer.Option(metavar="SHARE", help="Time to validate on.")] = None,
    test: Annotated[float | None, typer.Option(metavar="SHARE", help="Time to test on.")] = None,
    split_by: Annotated[
        options.Name, typer.Option(metavar="NAME", help="Share out each speaker, or recording.")
    ] = "speaker",
    fps: options.Fps = None,
    fov: options.Fov = None,
    face_model: options.FaceModelFile = None,
    workers: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Processes; by default one a core.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None,
    audio_track: options.AudioTrack = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Frontalize a whole corpus, in parallel. Run it again to resume.

    Writes manifest.csv and report.html beside the clips. The exit status is 1 if any clip failed.
    A recipe's --layout gets other --outputs only if they are asked for.

    \b
    Examples:
      enface prepare videos/ -o corpus/ --outputs mouth,pose
      enface prepare raw/ -o corpus/ --segment --transcribe --val 0.1
      enface prepare lrs3/ -o corpus/ --layout auto-avsr --tokenizer unigram5000.model
    """
    from enface.corpus import api

    started = time.monotonic()
    with progress_bar() as progress:
        result = api.prepare(
            folder,
            output,
            layout=layout,
            outputs=outputs or None,
            crop_size=crop_size,
            crop_margin=crop_margin,
            transcripts=transcripts or (),
            tokenizer=tokenizer,
            new_tokenizer=new_tokenizer,
            dataset=dataset,
            method=method,
            face=face,
            segment=segment,
            min_confidence=min_confidence,
            min_sync=min_sync,
            min_text_score=min_text_score,
            min_face_size=min_face_size,
            min_sharpness=min_sharpness,
            max_turn=max_turn,
            max_mean_turn=max_mean_turn,
            from_manifest=from_manifest,
            transcribe=transcribe,
            whisper=whisper,
            language=language,
            device=device,
            val=val,
            test=test,
            split_by=split_by,
            fps=fps,
            fov=fov,
            face_model=face_model,
            workers=workers,
            scheduler=scheduler,
            audio_track=audio_track,
            overwrite=overwrite,
            progress=progress,
        )
    for source, cause in list(result.failures.items())[:_FAILURES_SHOWN]:
        say(f"{folder / source}: {cause}")
    for split, size in result.splits.items():
        say(f"{split}: {size}")
    speed = f", in {time.monotonic() - started:.0f} s" if result.new else ""
    counts = f"{result.done} done, " + f"{result.left_out} left out, " * bool(result.left_out)
    say(f"{counts}{result.failed} failed; {result.new} worked on in this run{speed}")
    print(result.manifest, result.report, sep="\n")
    raise typer.Exit(1 if result.failed else 0)
