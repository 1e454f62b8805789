"""Moving pictures that are no video file: a folder of numbered frames, or an animation."""

import re
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import numpy as np
import PIL.Image
import PIL.ImageSequence

from enface.core.errors import InputError
from enface.core.files import PathLike
from enface.media.frame import Frame
from enface.media.image import as_rgb, as_shown, is_animation, is_image, read_image
from enface.media.video import Video, exact_rate

DEFAULT_FPS = 25


def open_video(path: PathLike, *, fps: float | Fraction | None = None) -> Video:
    """Moving pictures of any kind."""
    if Path(path).is_dir():
        return FrameFolder(path, fps=fps)
    return Animation(path, fps=fps) if is_animation(path) else Video(path, fps=fps)


class _Silent(Video):
    is_file = is_hdr = is_interlaced = False

    def _describe(
        self, path: PathLike, own_rate: Fraction, fps: Fraction | None, count: int
    ) -> None:
        self.path, self.damage, self.has_sound, self.start = Path(path), None, False, 0.0
        self._own_rate, self.fps, self.rate = own_rate, fps, fps or own_rate
        self.expected_frames = round(count * self.rate / own_rate)
        height, width = next(self._frames()).picture.shape[:2]
        self._check_size(width, height)
        self.shape = (height, width)


class FrameFolder(_Silent):
    """Pictures whose names differ in one number alone. They were taken at `fps`."""

    def __init__(self, path: PathLike, *, fps: float | Fraction | None = None) -> None:
        files = [file for file in Path(path).iterdir() if is_image(file) and file.name[0] != "."]
        series: dict[tuple[str, str], dict[int, Path]] = {}
        for file in files:
            if numbered := re.fullmatch(r"(.*?)(\d+)(\D*)", file.name.lower()):
                series.setdefault((numbered[1], numbered[3]), {})[int(numbered[2])] = file
        if len(series) != 1:
            found = "several series of" if series else "no"
            raise InputError(f"{path}: is a folder with {found} numbered frames, such as 001.png")
        (by_number,) = series.values()
        numbers = sorted(by_number)
        self._files = [by_number[number] for number in numbers]
        # A missing frame leaves a gap in time. Numbers may go in steps, as those of every fifth do.
        step = int(np.median(np.diff(numbers))) if len(numbers) > 1 else 1
        self._ticks = [(number - numbers[0]) / step for number in numbers]
        self._describe(path, exact_rate(fps or DEFAULT_FPS), None, len(numbers))

    def _frames(self, seek: float = 0.0) -> Iterator[Frame]:
        for index, (file, tick) in enumerate(zip(self._files, self._ticks, strict=True)):
            yield Frame(index, tick / self._own_rate, read_image(file))


class Animation(_Silent):
    """An animated WebP, PNG or AVIF file."""

    def __init__(self, path: PathLike, *, fps: float | Fraction | None = None) -> None:
        self.path = Path(path)
        with PIL.Image.open(path) as stored:
            self._check_size(*stored.size)
            count = getattr(stored, "n_frames", 1)
        frames = self._frames()
        first, second = next(frames), next(frames, None)
        period = second.time - first.time if second else 1 / DEFAULT_FPS
        own_rate = Fraction(1 / period).limit_denominator(1000)
        self._describe(path, own_rate, None if fps is None else exact_rate(fps), count)

    def _frames(self, seek: float = 0.0) -> Iterator[Frame]:
        time, index = 0.0, -1
        try:
            with PIL.Image.open(self.path) as stored:
                for index, picture in enumerate(PIL.ImageSequence.Iterator(stored)):
                    shown = as_shown(picture, self.path).convert("RGBA")
                    yield Frame(index, time, as_rgb(np.array(shown)))
                    time += (picture.info.get("duration") or 1000 / DEFAULT_FPS) / 1000
        except (EOFError, OSError, RuntimeError, SyntaxError, ValueError) as error:
            if index < 0:
                raise InputError(f"{self.path}: is damaged: no frame can be decoded") from error
            self.damage = "the file is damaged or truncated: some frames could not be read"
