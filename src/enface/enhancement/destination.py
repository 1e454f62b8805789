"""Writing cleaned sound as the input had it: as deep, as loud, and in its video."""

from collections.abc import Iterator
from pathlib import Path
from typing import Self

import numpy as np

from enface.core.arrays import Floats
from enface.core.errors import InputError, UsageError
from enface.core.spool import Spool
from enface.media.audio import Sound, write_sound
from enface.media.remux import VIDEO_FORMATS, Remux, without_padding
from enface.media.video import Video

SOUND_FORMATS = (".wav", ".flac")
FORMATS = (*SOUND_FORMATS, *VIDEO_FORMATS)

# Lossy codecs overshoot, and so need headroom.
_LOSSY_CEILING = 0.85
_BLOCK = 2**16


def check_format(path: Path, formats: tuple[str, ...] = FORMATS) -> None:
    if path.suffix.lower() not in formats:
        raise UsageError(f"{path}: the result's name must end in one of {', '.join(formats)}")


class Destination:
    """A file that gets sound like `sound`. Making one refuses a format that cannot hold it."""

    def __init__(self, path: Path, sound: Sound, video: Video | None) -> None:
        self.path, self._sound, self._remux = path, sound, None
        codec = "pcm_f32le" if (path.suffix.lower(), sound.depth) == (".wav", "float") else "flac"
        if path.suffix.lower() in VIDEO_FORMATS:
            if video is None:
                raise InputError(
                    f"{sound.path}: has no picture to copy into {path}; write .wav or .flac"
                )
            self._remux = Remux(video, path, sound, keeps_all=False)
            codec = self._remux.codec
        ceilings = {"pcm_f32le": np.inf, "aac": _LOSSY_CEILING, "libopus": _LOSSY_CEILING}
        self._ceiling = ceilings.get(codec, 1.0)

    def write(self, held: "HeldSound", *, delay: float) -> None:
        """Write sound that starts `delay` after the first frame.

        If it would clip, all of it is turned down alike: that alone distorts nothing.
        """
        volume = np.float32(min(self._ceiling / max(held.peak, 1e-9), 1))
        blocks, like = (block * volume for block in held.blocks()), self._sound
        if self._remux:
            self._remux.write(without_padding(blocks, like), delay=delay)
        else:
            write_sound(self.path, blocks, rate=like.rate, layout=like.layout, depth=like.depth)


class HeldSound:
    """Sound in a temporary file, since its `peak` must be known before it is written."""

    def __init__(self, channels: int) -> None:
        self.peak = 0.0
        self._spool = Spool(np.dtype([("sample", np.float32, (channels,))]))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._spool.close()

    def add(self, block: Floats) -> None:
        self.peak = max(self.peak, float(np.abs(block).max(initial=0)))
        self._spool.append(np.ascontiguousarray(block.T, np.float32).view(self._spool.dtype))

    def blocks(self) -> Iterator[Floats]:
        for first in range(0, len(self._spool), _BLOCK):
            rows = np.arange(first, min(first + _BLOCK, len(self._spool)))
            yield self._spool.read(rows)["sample"].T
