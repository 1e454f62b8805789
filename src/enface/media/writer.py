"""Writing H.264 or lossless video with another file's sound, in sync."""

from collections.abc import Iterator
from contextlib import ExitStack, suppress
from fractions import Fraction
from pathlib import Path
from types import TracebackType
from typing import Any, Self

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, Interpolation, VideoReformatter

from enface.core.arrays import Image
from enface.media.audio import NoSoundError, Sound, Soundtrack, add_sound_stream, encoded_sound
from enface.media.container import open_input, open_output, sound_stream

_AAC_RATES = {8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000}
# Containers round timestamps to the millisecond; a frame this near a tick is on it.
_TICK_SLACK_SECONDS = 0.0011


class VideoWriter:
    """Writes RGB frames to an .mp4 file, or without loss to an .mkv. Use it in a `with` block.

    `sound` is carried over, for as long as there are frames.
    """

    def __init__(
        self,
        path: Path,
        shape: tuple[int, int],
        rate: Fraction,
        *,
        sound: Soundtrack | None = None,
        comment: str = "",
    ) -> None:
        self._rate, self._is_lossless = rate, path.suffix.lower() == ".mkv"
        self._time_base = Fraction(1, rate.numerator * max(1, 60000 // rate.numerator))
        self._count, self._last_pts = 0, -1
        self._reformatter = VideoReformatter()
        with ExitStack() as stack:
            self._container = stack.enter_context(open_output(path))
            if comment:
                self._container.metadata["comment"] = comment
            # Without B-frames, frames are stored in order and need no edit list to start at 0.
            options = {"crf": "17", "preset": "superfast", "bf": "0", "threads": "1"}
            if self._is_lossless:
                stream: Any = self._container.add_stream("ffv1", rate=rate)
                stream.codec_context.pix_fmt = "bgr0"
            else:
                stream = self._container.add_stream("libx264", rate=rate, options=options)
                stream.codec_context.pix_fmt = (
                    "yuv444p" if shape[0] % 2 or shape[1] % 2 else "yuv420p"
                )
                stream.codec_context.colorspace = 6  # BT.601, which readers assume for small frames
                stream.codec_context.color_range = ColorRange.MPEG
            stream.codec_context.height, stream.codec_context.width = shape
            stream.time_base = stream.codec_context.time_base = self._time_base
            self._stream = stream
            self._sound = iter(()) if sound is None else self._add_sound(sound, stack)
            self._next_sound = next(self._sound, None)
            self._resources = stack.pop_all()

    def write(self, pixels: Image, time: float | None = None) -> None:
        """Add a frame, shown from `time` in seconds, or else at the next tick of the rate."""
        tick = Fraction(self._count if time is None else round(time * self._rate)) / self._rate
        exact = tick if time is None or abs(tick - time) < _TICK_SLACK_SECONDS else time
        frame = self._reformatter.reformat(
            av.VideoFrame.from_ndarray(pixels, format="rgb24"),
            format=self._stream.codec_context.pix_fmt,
            dst_colorspace=Colorspace.ITU601,
            dst_color_range=ColorRange.JPEG if self._is_lossless else ColorRange.MPEG,
            interpolation=Interpolation.BILINEAR | Interpolation.ACCURATE_RND,
            threads=1,
        )
        frame.pts = self._last_pts = max(round(exact / self._time_base), self._last_pts + 1)
        frame.time_base = self._time_base
        self._count += 1
        self._encode(frame)
        self._mux_sound(until=float(exact))

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        if error is not None:
            with suppress(av.FFmpegError):  # the first error is the one to report
                self._resources.close()
            return
        with self._resources:
            self._encode(None)
            self._mux_sound(until=float(self._last_pts * self._time_base + 1 / self._rate))

    def _encode(self, frame: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(frame):
            packet.duration = round(1 / self._rate / self._time_base)
            self._container.mux(packet)

    def _mux_sound(self, *, until: float) -> None:
        while (packet := self._next_sound) is not None:
            if packet.pts is not None and packet.pts * packet.time_base >= until:
                return
            self._container.mux(packet)
            self._next_sound = next(self._sound, None)

    def _add_sound(self, track: Soundtrack, stack: ExitStack) -> Iterator["av.Packet[Any]"]:
        try:
            sound = Sound(track.path)
        except NoSoundError:
            return iter(())
        if self._is_lossless:
            exact = add_sound_stream(
                self._container, "flac", rate=sound.rate, layout=sound.layout, depth=sound.depth
            )
            return encoded_sound(exact, sound.blocks(start=track.start))
        source = stack.enter_context(open_input(track.path))
        stored = sound_stream(source)
        assert stored is not None
        # A copy is lossless and free, but only safe if no reader must honour an offset or a hole.
        starts_at_zero = abs(sound.start) < 0.001 and abs(track.start) < 0.001
        if starts_at_zero and "mp4" in source.format.name and _is_unbroken_aac(stored):
            copy = self._container.add_stream_from_template(stored)
            return _copied(source.demux(stored), copy)
        rate = sound.rate if sound.rate in _AAC_RATES else 48000
        layout = sound.layout if sound.layout in ("mono", "stereo", "5.1") else "stereo"
        stream = self._container.add_stream("aac", rate, {"aac_coder": "fast"}, layout=layout)
        stream.codec_context.bit_rate = min(96000, 4 * rate) * av.AudioLayout(layout).nb_channels
        return encoded_sound(stream, sound.blocks(rate=rate, layout=layout, start=track.start))


def _is_unbroken_aac(stream: av.AudioStream) -> bool:
    """Whether an MP4 file's index has every AAC packet right after the one before."""
    if stream.codec_context.name != "aac" or stream.time_base is None:
        return False
    steps = np.diff([entry.timestamp for entry in stream.index_entries]) * float(stream.time_base)
    drift = np.cumsum(steps - stream.codec_context.frame_size / stream.codec_context.rate)
    return bool(drift.size and np.abs(drift).max() < 0.005)


def _copied(
    packets: Iterator["av.Packet[Any]"], stream: av.AudioStream
) -> Iterator["av.Packet[Any]"]:
    with suppress(av.FFmpegError):  # a truncated file's sound ends where it can be read
        for packet in packets:
            if packet.dts is not None and not packet.is_corrupt:
                packet.stream = stream
                yield packet
