"""The sound tracks of a result: new ones, and copies of the others."""

import io
import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

import av
import numpy as np
from av.container import OutputContainer
from av.stream import Disposition

from enface.core.arrays import Floats
from enface.media.audio import Depth, Sound, delayed
from enface.media.container import open_input, sound_stream
from enface.media.encoding import PCM, add_sound_stream, copied_packets, encoded_sound, unclipped
from enface.media.joins import JOINABLE_FORMATS
from enface.media.rewriting.draft import Draft
from enface.media.rewriting.facts import StreamFacts, loudspeakers
from enface.media.rewriting.formats import VideoFormat

_LONGEST_FRAME_SAMPLES = 2048
_OPUS_RATE = 48000
# The only layouts of so many channels that Opus takes.
_OPUS_LAYOUTS = {3: ("3.0",), 4: ("quad",)}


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


@dataclass(frozen=True)
class _Encoding:
    codec: str
    rate: int
    layout: str
    depth: Depth

    def add_stream(self, container: OutputContainer) -> av.AudioStream:
        stream = add_sound_stream(
            container, self.codec, rate=self.rate, layout=self.layout, depth=self.depth
        )
        bit_rate = min(128_000, 5 * self.rate) * stream.layout.nb_channels
        stream.codec_context.bit_rate = 640_000 if self.codec == "ac3" else bit_rate
        return stream


def add_sound_tracks(draft: Draft, sounds: Sequence[NewSound], *, keeps_others: bool) -> None:
    """In the order of the source's."""
    own = {sound.track: sound for sound in draft.video.sounds()}
    main = next(iter(own), 1)
    new = defaultdict(list)
    for sound in sounds:
        new[sound.like.track if sound.like.path == draft.video.path else main].append(sound)
    stored = dict(enumerate(draft.source.streams.audio, 1))
    for track in sorted({*stored, *new}):
        original = stored.get(track)
        if track in new:
            for sound in new[track]:
                _add_encoded(draft, sound, original, is_default=not keeps_others)
        elif keeps_others and _can_copy(stored[track], draft.format):
            source = draft.reopened(stored[track])
            copy = draft.container.add_stream_from_template(source, opaque=True)
            packets = copied_packets(source, copy)
            draft.add(copy, packets, draft.facts_of(source), like=source)
        elif keeps_others and track in own:
            _add_encoded(draft, NewSound(own[track], own[track].blocks()), original)
        else:
            draft.left_out.append(f"sound track {track}")


def without_padding(blocks: Iterable[Floats], sound: Sound) -> Iterator[Floats]:
    """End where an MP4 file says that its sound ends. Its last coded frame decodes to more."""
    with open_input(sound.path) as container:
        stream = sound_stream(container, sound.track)
        assert stream is not None
        is_exact = "mp4" in container.format.name
        left = round((stream.duration or 0) * (stream.time_base or 0) * sound.rate) * is_exact
    for block, following in itertools.pairwise(itertools.chain(blocks, [None])):
        assert block is not None
        is_padded = following is None and 0 < left > block.shape[1] - _LONGEST_FRAME_SAMPLES
        yield block[:, :left] if is_padded else block
        left -= block.shape[1]


def _can_copy(stream: av.AudioStream, format: VideoFormat) -> bool:
    """Not into AVI, which has no timestamps, nor from joined pieces, which have their own.

    PCM in MP4 is new, and many players misread it.
    """
    if format.muxer == "mp4" and (stream.name or "").startswith("pcm_"):
        return False
    is_joinable = stream.container.format.name in JOINABLE_FORMATS
    return format.muxer != "avi" and not is_joinable and format.can_hold(stream)


def _add_encoded(
    draft: Draft, sound: NewSound, original: av.AudioStream | None, *, is_default: bool = False
) -> None:
    like = sound.like
    stream = _best_encoding(draft.format, like).add_stream(draft.container)
    blocks, start = sound.blocks, draft.video.start + sound.delay
    if draft.format.muxer == "avi":  # all its streams start together
        blocks = delayed(blocks, round((start - draft.zero) * like.rate), like.channels)
        start = draft.zero
    facts = draft.facts_of(original) if original else StreamFacts("sound track")
    layout = (
        loudspeakers(av.AudioLayout(like.layout))
        if like.has_named_channels and like.channels > 2
        else None
    )
    facts = replace(
        facts,
        essential={"samples": True, "channels": like.channels},
        details={**facts.details, "channel layout": layout, "rate": like.rate},
    )
    if is_default:
        facts = replace(facts, details={**facts.details, "default flag": None})
    packets = encoded_sound(stream, unclipped(blocks, stream), rate=like.rate)
    draft.add(stream, packets, facts, like=original, start=start, title=sound.title)
    if is_default:
        stream.disposition |= Disposition.default


def _best_encoding(format: VideoFormat, sound: Sound) -> _Encoding:
    """The first codec that gives the sound's rate and layout back, or else its channels."""
    lossless = [
        PCM[sound.depth] if codec == "pcm" else codec
        for codec in format.lossless_sound_codecs
        if not (codec == "flac" and sound.depth in ("32", "float"))
    ]
    # A lossy codec would keep only the bass of a recorder's fourth microphone.
    is_recorders = sound.channels > 2 and not sound.has_named_channels
    stays_lossless = sound.depth != "lossy" and "pcm" in format.lossless_sound_codecs
    lossy = () if lossless and (is_recorders or stays_lossless) else format.lossy_sound_codecs
    usual_layout = av.AudioLayout(f"{sound.channels}c").name
    encodings = [
        _Encoding(codec, rate, layout, sound.depth)
        for rate in (sound.rate, _OPUS_RATE)
        for layout in (sound.layout, usual_layout, *_OPUS_LAYOUTS.get(sound.channels, ()))
        for codec in (*lossy, *lossless)
    ]
    for encoding in encodings:
        layout = _layout_read_back(format.muxer, encoding)
        if layout == encoding.layout or (layout and not sound.has_named_channels):
            return encoding
    return next((e for e in encodings if _layout_read_back(format.muxer, e)), encodings[0])


@cache
def _layout_read_back(muxer: str, encoding: _Encoding) -> str | None:
    """Of a moment of silence. None if it cannot be written so."""
    file = io.BytesIO()
    try:
        with av.open(file, "w", format=muxer) as trial:
            stream = encoding.add_stream(trial)
            silence = np.zeros((stream.layout.nb_channels, 8192), np.float32)
            trial.mux(list(encoded_sound(stream, [silence])))
        with av.open(io.BytesIO(file.getvalue()), "r") as trial:
            layout = next(trial.decode(audio=0)).layout
    except (ValueError, IndexError, StopIteration, av.FFmpegError):
        return None
    # Mono and stereo need no names.
    return encoding.layout if layout.nb_channels <= 2 else layout.name
