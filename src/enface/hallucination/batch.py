"""Restoring picture files."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from numpy.typing import ArrayLike

from enface.errors import InputError, UsageError
from enface.files import PathLike, check_targets
from enface.hallucination.blur import Blur, make_camera
from enface.hallucination.gallery import Gallery
from enface.hallucination.hints import parse_hint
from enface.hallucination.restore import Restoration, make_settings, restore
from enface.media.image import is_image, write_image
from enface.progress import Progress, silent

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    """What became of one picture: its restoration, written to `target`, or why there is none."""

    source: Path
    target: Path
    result: Restoration | InputError


def hallucinate_each(
    images: Sequence[PathLike],
    gallery: Gallery | PathLike,
    output: PathLike,
    *,
    scale: int,
    solver: str = "patches",
    blur: Blur = None,
    noise_level: float | None = None,
    box: ArrayLike | None = None,
    points: ArrayLike | None = None,
    lam: float | None = None,
    mu: float | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Iterator[Outcome]:
    """Restore and write each picture as it is iterated over. A bad one does not stop the others.

    `output` is a picture file, or a folder that gets the inputs' names. The options are those of
    `hallucinate`.
    """
    camera, settings = make_camera(scale, blur), make_settings(solver, noise_level, lam, mu)
    hint, sources = parse_hint(box, points), [Path(image) for image in images]
    targets = _targets(sources, Path(output))
    check_targets(targets, overwrite=overwrite, sources=filter(Path.exists, sources))
    gallery = gallery if isinstance(gallery, Gallery) else Gallery.load(gallery)
    for done, (source, target) in enumerate(zip(sources, targets, strict=True), 1):
        try:
            restoration = restore(source, gallery, camera, settings, hint)
        except InputError as error:
            yield Outcome(source, target, error)
        else:
            write_image(target, restoration.image)
            for number, face in enumerate(restoration.faces, 1):
                if face.doubt > 0.5:
                    logger.info(
                        "%s: face %d matches the gallery poorly, so it gets little detail",
                        source,
                        number,
                    )
            yield Outcome(source, target, restoration)
        progress("restoring", done, len(sources))


def _targets(sources: list[Path], output: Path) -> list[Path]:
    if is_image(output) and not output.is_dir():
        if len(sources) > 1:
            raise UsageError(f"{output}: for several pictures, -o must be a folder")
        return [output]
    if output.suffix and not output.is_dir() and len(sources) == 1:
        raise UsageError(f"{output}: a picture's name must end in .png, .jpg or the like")
    taken: dict[str, Path] = {}
    targets = [output / (s.name if is_image(s) else f"{s.name}.png") for s in sources]
    for source, target in zip(sources, targets, strict=True):
        if (other := taken.setdefault(target.name.casefold(), source)) is not source:
            raise InputError(f"{other} and {source} would both be written to {target}")
    return targets
