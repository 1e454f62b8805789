from collections.abc import Callable
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from enface.cli.console import progress_bar
from enface.cli.options import OutputFolder, Overwrite, Seed
from enface.errors import UsageError

Value = TypeVar("Value")


def hallucinate(
    folder: Annotated[
        Path,
        typer.Argument(help="A subfolder of photos for each person, or photos and a labels.tsv."),
    ],
    output: OutputFolder,
    scale: Annotated[str, typer.Option(metavar="N,...", help="Scales, from 2 to 16.")] = "4",
    blur: Annotated[
        str, typer.Option(metavar="HOW,...", help="Blurs, as `enface hallucinate` takes them.")
    ] = "0",
    noise: Annotated[str, typer.Option(metavar="SIGMA,...", help="Noise in grey levels.")] = "0",
    photos: Annotated[
        str, typer.Option(metavar="N,...", help="Photos of each person in the gallery; 0 for all.")
    ] = "0",
    strangers: Annotated[
        bool, typer.Option("--strangers", help="Also take each probe's person out of the gallery.")
    ] = False,
    methods: Annotated[
        str | None,
        typer.Option(
            metavar="NAME,...",
            help="Of eigen, position, tlcr, published, paper, subspace and patches; with +3d after "
            "a name, 3D alignment. [default: all]",
        ),
    ] = None,
    size: Annotated[
        int | None,
        typer.Option(
            metavar="N", help="The inputs' height. [default: 20, or the crops' over the scale]"
        ),
    ] = None,
    limit: Annotated[int | None, typer.Option(metavar="N", help="Use only N probes.")] = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Compare ways to restore tiny faces: PSNR, SSIM and contact sheets.

    The first value of each list makes the base condition. Every other value changes it in that one
    respect. Baselines are tuned for each condition, on probes that are not scored.

    \b
    Examples:
      enface evaluate hallucinate faces/orl --scale 8 -o scores/
      enface evaluate hallucinate faces/pointing04 --noise 0,5 --methods tlcr,patches+3d -o scores/
    """
    from enface.evaluation.hallucination import METHODS, evaluate_hallucination

    with progress_bar() as progress:
        scores = evaluate_hallucination(
            folder, output,
            scales=_values(scale, int, "--scale"), blurs=_values(blur, str, "--blur"),
            noises=_values(noise, float, "--noise"), photos=_values(photos, int, "--photos"),
            strangers=strangers, methods=_values(methods, str, "--methods") if methods else METHODS,
            size=size, limit=limit, seed=seed, overwrite=overwrite, progress=progress,
        )  # fmt: skip
    heading = None
    for score in scores:
        if heading != (heading := (score.condition, score.pose)):
            print(f"\n{score.condition}; pose: {score.pose}; {score.probes} probes")
            print(
                f"{'method':14}{'PSNR':>7}{'SSIM':>8}{'worst gain':>12}{'mismatch':>10}  tuned to"
            )
        numbers = (
            f"{score.psnr:7.2f}{score.ssim:8.4f}{score.worst_gain:12.2f}{score.mismatch:10.2f}"
        )
        print(f"{score.method:14}{numbers}  {score.setting}".rstrip())


def _values(text: str, kind: Callable[[str], Value], option: str) -> list[Value]:
    try:
        return [kind(part.strip()) for part in text.split(",") if part.strip()]
    except ValueError:
        raise UsageError(f"{option} takes numbers with commas between them, not {text!r}") from None
