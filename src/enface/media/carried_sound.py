"""The sound that a view's video carries: copied if that is safe, or else encoded as AAC."""

import io
import math
from array import array
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from fractions import Fraction

import av
import numpy as np
from av.container import OutputContainer

from enface.core.spool import ScratchFile
from enface.media.audio import Sound
from enface.media.container import open_input, sound_stream
from enface.media.encoding import Packet, copied_packets, encoded_sound, unclipped

_AAC_RATES = {8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000}


class SoundAhead:
    """A `sound` that is encoded on a thread, once for any number of videos. `close` it.

    Encoding takes a core about half a second for each minute, and cannot be cut into pieces.
    """

    def __init__(self, sound: Sound) -> None:
        self.sound, self._file = sound, ScratchFile()
        self._packets = array("q")  # for each: its time, its duration, and its size
        self._wanted_seconds = math.inf
        self._thread = ThreadPoolExecutor(1)
        self._encoding = self._thread.submit(self._encode)

    def end_at(self, seconds: float) -> None:
        """Say how long the picture lasts, once that is known."""
        self._wanted_seconds = seconds

    def packets(self, stream: av.AudioStream) -> Iterator[Packet]:
        self._encoding.result()
        position = 0
        for pts, duration, size in np.reshape(self._packets, (-1, 3)):
            packet: Packet = av.Packet(self._file.read(position, int(size)))
            packet.stream, packet.time_base = stream, Fraction(1, stream.rate)
            packet.pts = packet.dts = int(pts)
            packet.duration, position = int(duration), position + int(size)
            yield packet

    def close(self) -> None:
        self.end_at(-math.inf)
        self._thread.shutdown()
        self._file.close()

    def _encode(self) -> None:
        with ExitStack() as stack:
            if _copyable_stream(self.sound, stack):
                return
            # Nothing is written to it. An encoder takes its settings from the kind of file.
            container = stack.enter_context(av.open(io.BytesIO(), "w", format="mp4"))
            stream = _add_aac(container, self.sound)
            for packet in _encoded(stream, self.sound):
                self._file.append(bytes(packet))
                self._packets.extend([packet.pts or 0, packet.duration or 0, packet.size])
                if (packet.pts or 0) > (self._wanted_seconds + 1) * stream.rate:
                    return


def add_sound(
    container: OutputContainer, carried: Sound | SoundAhead, stack: ExitStack
) -> Iterator[Packet]:
    """Add a stream to an MP4 file, and give its packets. `stack` closes what they are read from."""
    sound = carried.sound if isinstance(carried, SoundAhead) else carried
    if stored := _copyable_stream(sound, stack):
        return copied_packets(stored, container.add_stream_from_template(stored))
    stream = _add_aac(container, sound)
    return carried.packets(stream) if isinstance(carried, SoundAhead) else _encoded(stream, sound)


def _copyable_stream(sound: Sound, stack: ExitStack) -> av.AudioStream | None:
    """A copy is lossless and free, but only safe if no reader must honour an offset or a hole."""
    if abs(sound.start) >= 0.001 or abs(sound.zero) >= 0.001 or sound.drift:
        return None
    source = stack.enter_context(open_input(sound.path, skips_pictures=True))
    stored = sound_stream(source, sound.track)
    assert stored is not None
    return stored if "mp4" in source.format.name and _is_unbroken_aac(stored) else None


def _is_unbroken_aac(stream: av.AudioStream) -> bool:
    """Whether an MP4 file's index has every AAC packet right after the one before."""
    if stream.codec_context.name != "aac" or stream.time_base is None:
        return False
    steps = np.diff([entry.timestamp for entry in stream.index_entries]) * float(stream.time_base)
    drift = np.cumsum(steps - stream.codec_context.frame_size / stream.codec_context.rate)
    return bool(drift.size and np.abs(drift).max() < 0.005)


def _add_aac(container: OutputContainer, sound: Sound) -> av.AudioStream:
    rate = sound.rate if sound.rate in _AAC_RATES else 48000
    is_kept = sound.layout == "stereo" or (sound.layout == "5.1" and sound.has_named_channels)
    layout = sound.layout if is_kept else "mono"
    stream = container.add_stream("aac", rate, {"aac_coder": "fast"}, layout=layout)
    stream.codec_context.bit_rate = min(96000, 4 * rate) * av.AudioLayout(layout).nb_channels
    return stream


def _encoded(stream: av.AudioStream, sound: Sound) -> Iterator[Packet]:
    blocks = sound.blocks(rate=stream.rate, mono=stream.layout.name == "mono")
    return encoded_sound(stream, unclipped(blocks, stream) if sound.depth == "float" else blocks)
