import csv
import sys
from pathlib import Path
from typing import Annotated

import typer

from enface.cli import options
from enface.cli.console import progress_bar, say
from enface.cli.head_start import start_helpers_for

# The photos that are listed for a face hold at least this share of its weights.
_LISTED_SHARE = 0.8


def hallucinate(
    images: Annotated[
        list[Path],
        typer.Argument(metavar="IMAGE...", help="Tiny faces, or pictures or videos with some."),
    ],
    scale: Annotated[int, typer.Option(metavar="N", help="How many times to enlarge: 2 to 16.")],
    output: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="OUT", help="A file, or for several a folder."),
    ],
    gallery: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A file of `enface gallery`. A video needs none."),
    ] = None,
    face: options.FaceOrAll = "all",
    punch_in: Annotated[
        bool, typer.Option("--punch-in", help="Write a steady crop around that --face.")
    ] = False,
    solver: Annotated[
        options.Name,
        typer.Option(
            metavar="NAME",
            help="patches (the default), subspace (the paper's prior, improved) or paper.",
        ),
    ] = "patches",
    blur: Annotated[
        str | None,
        typer.Option(
            metavar="HOW",
            help="How the input was shrunk, if not by block means: a Gaussian's standard deviation "
            "in pixels of the result, box:N, bicubic, or a picture of the kernel.",
        ),
    ] = None,
    noise_level: Annotated[
        float | None,
        typer.Option(
            metavar="SIGMA", help="The input's noise in grey levels. By default, estimated."
        ),
    ] = None,
    box: Annotated[
        str | None,
        typer.Option(metavar="X,Y,W,H", help="Roughly where the face is, in the input's pixels."),
    ] = None,
    points: Annotated[
        str | None,
        typer.Option(
            metavar="X,Y,...",
            help="The eyes; then, if you like, the mouth, or the nose's tip and the mouth, or the "
            "nose's tip and the mouth's corners.",
        ),
    ] = None,
    lam: Annotated[
        float | None,
        typer.Option(
            "--lambda", metavar="X", help="The paper's sparsity. By default, from the data."
        ),
    ] = None,
    mu: Annotated[
        float | None,
        typer.Option(metavar="X", help="The weight of the prior. By default, from the noise."),
    ] = None,
    fps: options.Fps = None,
    fov: options.Fov = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Restore tiny faces (face super-resolution) from photos or a video's close-ups.

    The result is a reconstruction, and no evidence of who someone is. For a picture, the photos
    that it drew on most are printed, with their shares. A video gets a line for each person
    and shot.

    \b
    Examples:
      enface hallucinate tiny.png --gallery family.npz --scale 8 -o face.png
      enface hallucinate crowd.jpg --gallery family.npz --scale 4 --box 210,96,9,11 -o big.png
      enface hallucinate show.mp4 --scale 4 -o restored.mp4
      enface hallucinate show.mp4 --scale 4 --face 2 --punch-in -o close.mp4
    """
    start_helpers_for(images[0])

    from enface.hallucination import RestoredFile, hallucinate_each

    def show(file: RestoredFile) -> None:
        if file.error:
            say(str(file.error))
        lines = csv.writer(sys.stdout, delimiter="\t", lineterminator="\n")
        for number, found in enumerate(file.faces, 1):
            if found.span:
                people = ", ".join(dict.fromkeys(source.person for source in found.sources))
                times = (f"{seconds:.2f}" for seconds in found.span)
                lines.writerow([file.target, found.face or "", *times, people or "nobody"])
                continue
            listed = 0.0
            for source in found.sources:
                if listed < _LISTED_SHARE:
                    lines.writerow([file.target, number, source.photo, f"{source.share:.3f}"])
                listed += source.share

    with progress_bar() as progress:
        files = hallucinate_each(
            images,
            gallery,
            output,
            scale=scale,
            face=face,
            punch_in=punch_in,
            solver=solver,
            blur=blur,
            noise_level=noise_level,
            box=box,
            points=points,
            lam=lam,
            mu=mu,
            fps=fps,
            fov=fov,
            overwrite=overwrite,
            progress=progress,
            on_done=show,
        )
    if any(file.error for file in files):
        raise typer.Exit(1)
