"""Restoring picture files."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from numpy.typing import ArrayLike

from enface.errors import InputError, UsageError
from enface.files import PathLike, Paths, check_targets, path_list
from enface.hallucination.alignment.hints import parse_hint
from enface.hallucination.gallery.store import Gallery
from enface.hallucination.imaging.blur import Blur, make_camera
from enface.hallucination.priors.solvers import Solver
from enface.hallucination.restore import Restoration, RestoredFace, make_settings, restore
from enface.media.image import is_image, read_image, write_image
from enface.progress import Progress, silent
from enface.spelling import option
from enface.staging import reserved_file, reserved_folder

logger = logging.getLogger(__name__)


# A face of which more of the gallery's detail was held back gets a notice.
_NOTED_DOUBT = 0.5


@dataclass(frozen=True)
class RestoredFile:
    """What became of one picture. It was written to `target`, unless `error` says why not.

    `faces`, `noise` and `mismatch` are those of its `Restoration`.
    """

    source: Path
    target: Path
    error: InputError | None = None
    faces: Sequence[RestoredFace] = ()
    noise: float = 0.0
    mismatch: float = 0.0

    @property
    def result(self) -> Restoration | InputError:
        """The error, or the restoration. Its picture is read back, so that a batch holds none."""
        if self.error is not None:
            return self.error
        image = read_image(self.target, keep_grey=True)
        return Restoration(image, list(self.faces), self.noise, self.mismatch)


def hallucinate_each(
    images: Paths,
    gallery: Gallery | PathLike,
    output: PathLike,
    *,
    scale: int,
    solver: Solver = "patches",
    blur: Blur = None,
    noise_level: float | None = None,
    box: ArrayLike | None = None,
    points: ArrayLike | None = None,
    lam: float | None = None,
    mu: float | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
    on_done: Callable[[RestoredFile], None] | None = None,
) -> list[RestoredFile]:
    """Restore one picture or many, and write the results. A bad one does not stop the others.

    `output` is a picture file, or a folder that gets the inputs' names. `on_done` is called after
    each picture. The other options are those of `hallucinate`.
    """
    camera, settings = make_camera(scale, blur), make_settings(solver, noise_level, lam, mu)
    hint, sources = parse_hint(box, points), [Path(image) for image in path_list(images)]
    targets = _targets(sources, Path(output))
    is_one_file = targets == [Path(output)]
    with reserved_file(output, overwrite=True) if is_one_file else reserved_folder(output):
        check_targets(targets, overwrite=overwrite, sources=sources)
        gallery = gallery if isinstance(gallery, Gallery) else Gallery.load(gallery)
        files = []
        for source, target in zip(sources, targets, strict=True):
            try:
                restoration = restore(source, gallery, camera, settings, hint)
            except InputError as error:
                # Its traceback would keep the picture in memory.
                files.append(RestoredFile(source, target, type(error)(str(error))))
            else:
                files.append(_written(restoration, source, target))
            if on_done:
                on_done(files[-1])
            progress("restoring", len(files), len(sources))
    return files


def _written(restoration: Restoration, source: Path, target: Path) -> RestoredFile:
    write_image(target, restoration.image)
    for number, face in enumerate(restoration.faces, 1):
        if face.doubt > _NOTED_DOUBT:
            message = "%s: face %d matches the gallery poorly, so it gets little detail"
            logger.info(message, source, number)
    return RestoredFile(
        source, target, None, restoration.faces, restoration.noise, restoration.mismatch
    )


def _targets(sources: list[Path], output: Path) -> list[Path]:
    if is_image(output) and not output.is_dir():
        if len(sources) > 1:
            raise UsageError(f"{output}: for several pictures, {option('output')} must be a folder")
        return [output]
    if output.suffix and not output.is_dir() and len(sources) == 1:
        raise UsageError(f"{output}: a picture's name must end in .png, .jpg or the like")
    taken: dict[str, Path] = {}
    targets = [output / (s.name if is_image(s) else f"{s.name}.png") for s in sources]
    for source, target in zip(sources, targets, strict=True):
        if (other := taken.setdefault(target.name.casefold(), source)) is not source:
            raise InputError(f"{other} and {source} would both be written to {target}")
    return targets
