import csv
import sys
from pathlib import Path
from typing import Annotated

import typer

from enface.cli import options
from enface.cli.console import progress_bar, say

# The photos that are listed for a face hold at least this share of its weights.
_LISTED_SHARE = 0.8


def hallucinate(
    images: Annotated[
        list[Path],
        typer.Argument(metavar="IMAGE...", help="Tiny faces, or pictures or videos with some."),
    ],
    gallery: Annotated[Path, typer.Option(metavar="FILE", help="A file of `enface gallery`.")],
    scale: Annotated[int, typer.Option(metavar="N", help="How many times to enlarge: 2 to 16.")],
    output: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="OUT", help="A file, or for several a folder."),
    ],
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
    overwrite: options.Overwrite = False,
) -> None:
    """Restore tiny faces from a gallery of good photos.

    The result is a reconstruction, and no evidence of who someone is. The photos that it drew on
    most are printed, a line each: the result, the face's number, the photo and its share.

    \b
    Examples:
      enface hallucinate tiny.png --gallery family.npz --scale 8 -o face.png
      enface hallucinate crowd.jpg --gallery family.npz --scale 4 --box 210,96,9,11 -o big.png
      enface hallucinate wide.mp4 --gallery close-ups.npz --scale 4 -o restored.mp4
    """
    from enface.hallucination import RestoredFile, hallucinate_each

    def show(file: RestoredFile) -> None:
        if file.error:
            say(str(file.error))
        lines = csv.writer(sys.stdout, delimiter="\t", lineterminator="\n")
        for number, face in enumerate(file.faces, 1):
            listed = 0.0
            for source in face.sources:
                if listed < _LISTED_SHARE:
                    lines.writerow([file.target, number, source.photo, f"{source.share:.3f}"])
                listed += source.share

    with progress_bar() as progress:
        files = hallucinate_each(
            images,
            gallery,
            output,
            scale=scale,
            solver=solver,
            blur=blur,
            noise_level=noise_level,
            box=box,
            points=points,
            lam=lam,
            mu=mu,
            fps=fps,
            overwrite=overwrite,
            progress=progress,
            on_done=show,
        )
    if any(file.error for file in files):
        raise typer.Exit(1)
