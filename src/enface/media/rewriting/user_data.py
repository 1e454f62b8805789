"""Blanking the unregistered user data in H.264 and HEVC, where cameras log their position.

It lies in SEI messages of type 5 (H.264 section 7.3.2.3, HEVC section 7.3.5). The other messages
hold captions, HDR metadata and timing, so they must stay. The data is overwritten in place, which
leaves every length, and every coded pixel, as it was.
"""

import re
from collections.abc import Iterator

import av

from enface.media.encoding import Packet

_UNREGISTERED = 5
# Encoders' own notes. Decoders read x264's to work around the bugs of its old releases.
_HARMLESS_UUIDS = (
    bytes.fromhex("dc45e9bde6d948b7962cd820d923eeef"),  # x264
    bytes.fromhex("2ca2de09b51747dbbb55a4fe7fc2fc4e"),  # x265
    bytes.fromhex("f7493eb3d40047968686c9707b64372a"),  # AVC-Intra
)
_START_CODE = re.compile(b"\x00\x00\x01")
_ESCAPE = re.compile(b"\x00\x00\x03")


def has_start_codes(codec: av.CodecContext) -> bool:
    """Whether NAL units are parted by start codes (Annex B), and not preceded by their lengths."""
    return (codec.extradata or b"\0")[0] == 0


class UserDataEraser:
    """Blanks the packets of one stream, of any codec. `has_erased` says if there was anything."""

    def __init__(self, codec: av.CodecContext) -> None:
        self.has_erased = False
        self._codec = codec.name
        self._length_bytes = 0
        if codec.name in ("h264", "hevc") and not has_start_codes(codec):
            place = 4 if codec.name == "h264" else 21  # in the avcC or hvcC record
            self._length_bytes = int.from_bytes((codec.extradata or b"")[place : place + 1]) % 4 + 1

    def erase(self, packet: Packet) -> None:
        if self._codec not in ("h264", "hevc"):
            return
        content = memoryview(packet)
        for unit in self._units(content):
            if self._codec == "h264" and unit[0] & 0x1F == 6:
                self._erase_messages(unit[1:])
            elif self._codec == "hevc" and unit[0] >> 1 in (39, 40):
                self._erase_messages(unit[2:])

    def _units(self, content: memoryview) -> Iterator[memoryview]:
        if not self._length_bytes:
            codes = list(_START_CODE.finditer(content))
            ends = [*(code.start() for code in codes[1:]), len(content)]
            spans = zip((code.end() for code in codes), ends, strict=False)
            yield from (content[start:end] for start, end in spans if end > start)
            return
        start = self._length_bytes
        while start < len(content):
            length = int.from_bytes(content[start - self._length_bytes : start])
            if length:
                yield content[start : start + length]
            start += length + self._length_bytes

    def _erase_messages(self, escaped: memoryview) -> None:
        escapes = {match.end() - 1 for match in _ESCAPE.finditer(escaped)}
        places = [place for place in range(len(escaped)) if place not in escapes]
        messages, start = bytes(escaped[place] for place in places), 0
        while start + 2 < len(messages):
            kind, start = _sei_number(messages, start)
            size, start = _sei_number(messages, start)
            if kind == _UNREGISTERED and not messages.startswith(_HARMLESS_UUIDS, start):
                for place in places[start : start + size]:
                    # Bytes up to 3 take part in the escaping, which has to stay valid.
                    if 3 < escaped[place] < 0xFF:
                        escaped[place], self.has_erased = 0xFF, True
            start += size


def _sei_number(messages: bytes, start: int) -> tuple[int, int]:
    """A message's type or size, which is a sum of bytes, and the place after it."""
    end = start
    while end < len(messages) and messages[end] == 0xFF:
        end += 1
    return sum(messages[start : end + 1]), end + 1
