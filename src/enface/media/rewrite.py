"""Writing a user's video back with new sound or a new picture. Every command does it here.

All else stays: other sound tracks, subtitles, chapters, tags and the timecode. Where it was filmed
does not.
"""

import heapq
import io
import itertools
import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import cast

import av
from av.container import InputContainer, OutputContainer
from av.stream import Disposition, Stream

from enface.core.arrays import Floats
from enface.core.errors import InputError
from enface.core.staging import staged_file
from enface.media.audio import Sound, delayed
from enface.media.container import (
    lacks_show_times,
    open_input,
    open_output,
    picture_stream,
    sound_stream,
)
from enface.media.encoding import (
    PCM,
    Packet,
    PictureEncoder,
    add_sound_stream,
    copied_packets,
    encoded_sound,
    unclipped,
)
from enface.media.frame import Frame
from enface.media.joins import JOINABLE_FORMATS, packets_on_one_clock
from enface.media.privacy import without_place
from enface.media.side_streams import SideStreams, copy_tags, fits
from enface.media.video import Video

# Each format's name in FFmpeg, and its lossy and its lossless sound codec, if it has them.
VIDEO_FORMATS = {
    ".mp4": ("mp4", "aac", "alac"),
    ".m4v": ("mp4", "aac", "alac"),
    ".mov": ("mov", "aac", "pcm"),
    ".mkv": ("matroska", None, "flac"),
    ".webm": ("webm", "libopus", None),
    ".avi": ("avi", None, "pcm"),
}
_WITH_EDIT_LISTS = ("mp4", "mov")
_AAC_RATES = av.Codec("aac", "w").audio_rates or ()
_LONGEST_FRAME, _MOST_FLAC_CHANNELS = 2048, 8

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class NewSound:
    """(channels, samples) `blocks` in the format of `like`, from `delay` after the first frame.

    They take the place of the video's own track `like`, or of its main one if that is from another
    file. Several may take one place, each with a `title`.
    """

    like: Sound
    blocks: Iterable[Floats]
    delay: float = 0.0
    title: str = ""


def check_copy(video: Video, target: Path, sounds: Sequence[Sound]) -> None:
    """Refuse, before any work, a format that cannot hold the picture unchanged, or such sound."""
    source, format_name = video.path, _format(target)
    if not video.is_file:
        raise InputError(f"{source}: is no video file, so its picture cannot be copied")
    try:
        with open_input(source) as original, av.open(io.BytesIO(), "w", format_name) as trial:
            picture = picture_stream(original)
            assert picture is not None
            is_reordered = picture.codec_context.reorder_depth > 0
            if format_name != "avi" and is_reordered and lacks_show_times(original, picture):
                raise InputError(
                    f"{source}: does not say when its frames are shown, which a "
                    f"{target.suffix} file must know; write .avi or .wav"
                )
            first = next(_copied_picture(original, trial))
            if first.is_discard and format_name not in _WITH_EDIT_LISTS:
                raise InputError(
                    f"{source}: was trimmed by hiding frames, which a {target.suffix} file "
                    "would show again; write .mp4, .mov or .wav"
                )
            for sound in sounds:
                _add_sound(trial, target, sound)
            trial.mux(first)
    except (ValueError, av.FFmpegError) as error:
        kinds = " and ".join(f"{sound.layout} sound at {sound.rate} Hz" for sound in sounds)
        others = ".avi or .mov" if format_name == "matroska" else ".mkv"
        raise InputError(
            f"{target}: a {target.suffix} file cannot hold the picture of {source} unchanged "
            f"with {kinds}; write {others}"
        ) from error


def rewrite(
    video: Video,
    target: Path,
    *,
    sounds: Sequence[NewSound] = (),
    frames: Iterable[Frame] | None = None,
    keeps_other_sounds: bool = True,
    comment: str = "",
) -> None:
    """Write the video with these `sounds`, or with RGB `frames` in place of its picture.

    What is not replaced is copied. A notice names whatever the format cannot hold. A `comment` is
    added to its own.
    """
    if frames is None:
        check_copy(video, target, [sound.like for sound in sounds])
    with ExitStack() as stack:

        def opened() -> InputContainer:  # each stream is read at its own pace
            return stack.enter_context(open_input(video.path))

        original = opened() if video.is_file else None
        partial = stack.enter_context(staged_file(target))
        container = stack.enter_context(open_output(partial, _options(original, target)))
        if frames is None:
            picture = _copied_picture(opened(), container)
        else:
            picture = _encoded_picture(
                video, frames, container, lossless=_format(target) == "matroska"
            )
        # `zero` is the moment on the original's clock at which the result begins.
        zero = video.start + min([0, *(sound.delay for sound in sounds)])
        if _format(target) == "avi":
            picture, zero = _from_first_decoded(picture)
        streams, left_out = [_moved(picture, -zero)], []
        if original is not None:
            container.metadata.update(without_place(original.metadata))
            copy_tags(cast(Stream, picture_stream(original)), container.streams.video[0])
            tracks = _Tracks(video, target, container, zero)
            streams += tracks.add(original, opened, sounds, keeps_others=keeps_other_sounds)
            sides = SideStreams(original, _format(target))
            streams.append(_moved(sides.add(opened(), container, zero), -zero))
            left_out = tracks.left_out + sides.left_out
        if comment:
            earlier = container.metadata.pop("COMMENT", container.metadata.get("comment", ""))
            container.metadata["comment"] = f"{earlier} {comment}".strip()
        container.start_encoding()
        for packet in heapq.merge(*streams, key=lambda p: (p.dts or 0) * p.time_base):
            container.mux(packet)
    if frames is not None and video.is_hdr:
        left_out.append("high dynamic range: the colours were mapped to ordinary ones")
    if left_out:
        logger.warning("%s: %s will lack its %s", video.path, target, "; ".join(left_out))


class _Tracks:
    """The sound tracks of a result, in the order of the original's."""

    def __init__(self, video: Video, target: Path, container: OutputContainer, zero: float) -> None:
        self._video, self._target, self._container, self._zero = video, target, container, zero
        self.left_out: list[str] = []

    def add(
        self,
        original: InputContainer,
        opened: Callable[[], InputContainer],
        sounds: Sequence[NewSound],
        *,
        keeps_others: bool,
    ) -> list[Iterator[Packet]]:
        own = {sound.track: sound for sound in self._video.sounds()}
        main = next(iter(own), 1)
        new = defaultdict(list)
        for sound in sounds:
            new[sound.like.track if sound.like.path == self._video.path else main].append(sound)
        stored = dict(enumerate(original.streams.audio, 1))
        streams: list[Iterator[Packet]] = []
        for track in sorted({*stored, *new}):
            before = len(streams)
            if track in new:
                streams += map(self._encoded, new[track])
            elif keeps_others and self._can_copy(stored[track]):
                streams.append(self._copied(opened(), track))
            elif keeps_others and track in own:
                streams.append(self._encoded(NewSound(own[track], own[track].blocks())))
            else:
                self.left_out.append(f"sound track {track}")
            titles = [sound.title for sound in new.get(track, ())]
            for added, title in itertools.zip_longest(
                self._container.streams.audio[before:], titles
            ):
                if track in stored:
                    copy_tags(stored[track], added)
                if not keeps_others:
                    added.disposition |= Disposition.default
                if title:  # QuickTime's name for a track is its handler's
                    added.metadata.update(title=title, handler_name=title)
        return streams

    def _can_copy(self, stream: av.AudioStream) -> bool:
        """Not into AVI, which has no timestamps, nor from joined pieces, which have their own."""
        format_name = _format(self._target)
        is_joinable = stream.container.format.name in JOINABLE_FORMATS
        return format_name != "avi" and not is_joinable and fits(stream, format_name)

    def _copied(self, original: InputContainer, track: int) -> Iterator[Packet]:
        stream = original.streams.audio[track - 1]
        copy = self._container.add_stream_from_template(stream, opaque=True)
        return _moved(copied_packets(original, stream, copy), -self._zero)

    def _encoded(self, sound: NewSound) -> Iterator[Packet]:
        stream = _add_sound(self._container, self._target, sound.like)
        blocks, start = sound.blocks, self._video.start + sound.delay - self._zero
        if _format(self._target) == "avi":  # all its streams start together
            blocks, start = delayed(blocks, round(start * sound.like.rate), sound.like.channels), 0
        return _moved(encoded_sound(stream, unclipped(blocks, stream)), start)


def _format(target: Path) -> str:
    return VIDEO_FORMATS[target.suffix.lower()][0]


def _options(original: InputContainer | None, target: Path) -> dict[str, str]:
    """Phones name their tags as they like, and FFmpeg writes such tags only if asked."""
    has_own_tags = original is not None and any("." in name for name in original.metadata)
    is_asked = has_own_tags and _format(target) in _WITH_EDIT_LISTS
    return {"movflags": "use_metadata_tags"} if is_asked else {}


def _add_sound(container: OutputContainer, target: Path, like: Sound) -> av.AudioStream:
    codec = _sound_codec(target, like)
    stream = add_sound_stream(
        container, codec, rate=like.rate, layout=like.layout, depth=like.depth
    )
    stream.codec_context.bit_rate = min(128_000, 5 * like.rate) * like.channels
    return stream


def _sound_codec(target: Path, sound: Sound) -> str:
    _, lossy, lossless = VIDEO_FORMATS[target.suffix.lower()]
    # A lossy codec would keep only the bass of a recorder's fourth microphone.
    is_recorders = sound.channels > 2 and not sound.has_named_channels
    needs_lossless = is_recorders or (sound.depth != "lossy" and lossless == "pcm")
    if lossy and not (lossless and (needs_lossless or sound.rate not in _AAC_RATES)):
        return lossy
    is_beyond_flac = sound.depth in ("32", "float") or sound.channels > _MOST_FLAC_CHANNELS
    if lossless in ("pcm", None) or (lossless == "flac" and is_beyond_flac):
        return PCM[sound.depth]
    return lossless


def _encoded_picture(
    video: Video, frames: Iterable[Frame], container: OutputContainer, *, lossless: bool
) -> Iterator[Packet]:
    """Adds the stream at once. The packets are on the original's clock."""
    first = next(remaining := iter(frames))
    encoder = PictureEncoder(container, first.picture.shape, video.rate, lossless=lossless)

    def packets() -> Iterator[Packet]:
        for frame in itertools.chain([first], remaining):
            yield from encoder.encode(frame.pixels, frame.time)
        yield from encoder.flush()

    return _moved(packets(), video.start)


def _copied_picture(original: InputContainer, container: OutputContainer) -> Iterator[Packet]:
    """Adds the stream at once."""
    picture = picture_stream(original)
    assert picture is not None
    copy = container.add_stream_from_template(picture, opaque=True)
    if container.format.name == "avi" and picture.codec_context.name == "h264":
        framing = av.BitStreamFilterContext("h264_mp4toannexb", picture, copy)
    else:
        framing = av.BitStreamFilterContext("null", picture)
    tag = picture.codec_context.codec_tag if "mp4" in original.format.name else ""
    if tag in ("hvc1", "avc3") and container.format.name in (*_WITH_EDIT_LISTS, "ipod"):
        copy.codec_context.codec_tag = tag  # FFmpeg would choose hev1, which Apple does not play

    def packets() -> Iterator[Packet]:
        for stored in _picture_packets(original, picture):
            for packet in framing.filter(stored):
                packet.time_base, packet.stream = picture.time_base or Fraction(1), copy
                yield packet

    return packets()


def _from_first_decoded(packets: Iterator[Packet]) -> tuple[Iterator[Packet], float]:
    """The packets, and when the first is decoded. AVI starts there, before any frame is shown."""
    first = next(packets)
    return itertools.chain([first], packets), float((first.dts or 0) * first.time_base)


def without_padding(blocks: Iterable[Floats], sound: Sound) -> Iterator[Floats]:
    """End where an MP4 file says that its sound ends. Its last coded frame decodes to more."""
    with open_input(sound.path) as container:
        stream = sound_stream(container, sound.track)
        assert stream is not None
        is_exact = "mp4" in container.format.name
        left = round((stream.duration or 0) * (stream.time_base or 0) * sound.rate) * is_exact
    for block, following in itertools.pairwise(itertools.chain(blocks, [None])):
        assert block is not None
        is_padded = following is None and left > 0 and block.shape[1] - left < _LONGEST_FRAME
        yield block[:, :left] if is_padded else block
        left -= block.shape[1]


def _picture_packets(original: InputContainer, picture: av.VideoStream) -> Iterator[Packet]:
    """The packets that can be read, each with the rising decoding time that formats demand."""

    def readable() -> Iterator[Packet]:
        with suppress(av.FFmpegError):
            yield from (packet for packet in packets_on_one_clock(original, picture) if packet.size)

    packets, is_untimed = readable(), lacks_show_times(original, picture)
    # Matroska gives no decoding time to the first few.
    first = list(itertools.islice(packets, 17))
    period = max(round(1 / (picture.guessed_rate or 25) / (picture.time_base or Fraction(1))), 1)
    dated = next(((n, p.dts) for n, p in enumerate(first) if p.dts is not None), (0, 0))
    last, restart = dated[1] - (dated[0] + 1) * period, 0
    for packet in itertools.chain(first, packets):
        if packet.dts is not None and (last - packet.dts - restart) * packet.time_base > 1:
            restart = last + period - packet.dts  # joined recordings restart their clock
        last = last + period if packet.dts is None else max(packet.dts + restart, last + 1)
        packet.pts = last if packet.pts is None or is_untimed else max(packet.pts + restart, last)
        packet.dts, packet.duration = last, packet.duration or period
        yield packet


def _moved(packets: Iterator[Packet], seconds: float) -> Iterator[Packet]:
    for packet in packets:
        if packet.pts is not None and packet.dts is not None:
            ticks = round(seconds / packet.time_base)
            packet.pts, packet.dts = packet.pts + ticks, packet.dts + ticks
        yield packet
