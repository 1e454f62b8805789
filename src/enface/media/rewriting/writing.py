"""Writing a video back, and reading the result to see that it is unharmed.

A short rehearsal goes the same way, so that a format which will not do is refused before any work.
"""

import itertools
import logging
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np

from enface.core.errors import InputError
from enface.core.staging import staged_file
from enface.media.audio import Sound
from enface.media.container import lacks_show_times, open_output, picture_stream
from enface.media.encoding import Packet
from enface.media.frame import Frame
from enface.media.rewriting.draft import Draft
from enface.media.rewriting.facts import FileFacts, StreamFacts, differences, read_facts, tag
from enface.media.rewriting.formats import format_of
from enface.media.rewriting.picture import CopiedPicture, NewPicture
from enface.media.rewriting.side_streams import add_chapters, add_side_streams
from enface.media.rewriting.sound import NewSound, add_sound_tracks
from enface.media.rewriting.user_data import UserDataEraser
from enface.media.video import Video

_REHEARSAL_SECONDS = 0.3
_SUGGESTED_SUFFIXES = (".mp4", ".mov", ".mkv", ".avi")

logger = logging.getLogger(__name__)


class _HarmError(Exception):
    """The result would be harmed. The message follows "a .mp4 file"."""


@dataclass(frozen=True)
class _Changes:
    sounds: Sequence[NewSound]
    frames: Iterable[Frame] | None = None
    keeps_other_sounds: bool = False
    comment: str = ""


def rehearse(video: Video, target: Path, sounds: Sequence[Sound]) -> None:
    """Refuse, before any work, a format that cannot hold the picture unchanged with such sound."""
    if not video.is_file:
        raise InputError(f"{video.path}: is no video file, so its picture cannot be copied")
    if harm := _harm_in_rehearsal(video, target.suffix, sounds):
        others = [s for s in _SUGGESTED_SUFFIXES if not _harm_in_rehearsal(video, s, sounds)]
        advice = f"write {' or '.join(others)}" if others else "convert the video first"
        raise InputError(f"{target}: a {target.suffix} file {harm}; {advice}")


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

    What is not replaced is copied, and a notice names whatever the result lacks. A result whose
    picture or sound does not read back as it should is refused. A `comment` is added to its own.
    """
    if not video.is_file:
        assert frames is not None
        _write_frames_alone(video, target, frames, comment)
        return
    with staged_file(target) as partial:
        try:
            draft = _write(video, partial, _Changes(sounds, frames, keeps_other_sounds, comment))
        except _HarmError as harm:
            raise InputError(
                f"{target}: nothing was written, since a {target.suffix} file {harm}"
            ) from harm
    if draft.left_out:
        lost = "; ".join(dict.fromkeys(draft.left_out))
        logger.warning("%s: %s will lack its %s", video.path, target, lost)
    if draft.private:
        removed = "; ".join(dict.fromkeys(draft.private))
        logger.warning(
            "%s: left out of %s, as enface cannot rule out a location in it: %s",
            video.path,
            target,
            removed,
        )


def _write_frames_alone(video: Video, target: Path, frames: Iterable[Frame], comment: str) -> None:
    """A folder of frames, or an animation, holds nothing else."""
    format = format_of(target)
    with staged_file(target) as partial, open_output(partial, muxer=format.muxer) as container:
        container.metadata["comment"] = comment
        picture = NewPicture(video, StreamFacts("picture"), frames, container, format)
        for packet in picture.packets():
            container.mux(packet)


def _harm_in_rehearsal(video: Video, suffix: str, sounds: Sequence[Sound]) -> str | None:
    silences = [
        NewSound(
            like, [np.zeros((like.channels, round(_REHEARSAL_SECONDS * like.rate)), np.float32)]
        )
        for like in sounds
    ]
    with tempfile.TemporaryDirectory(prefix="enface-") as folder:
        try:
            _write(video, Path(folder, f"rehearsal{suffix}"), _Changes(silences), is_rehearsal=True)
        except _HarmError as harm:
            return str(harm)
    return None


def _write(video: Video, path: Path, changes: _Changes, *, is_rehearsal: bool = False) -> Draft:
    """Write and read back. The draft's lists name all that the file lacks."""
    with ExitStack() as files:
        draft = Draft(video, format_of(path), files)
        draft.zero += min([0, *(sound.delay for sound in changes.sounds)])
        try:
            with open_output(path, _options(draft), muxer=draft.format.muxer) as draft.container:
                expected = _fill(draft, changes, is_rehearsal=is_rehearsal)
        except (av.ArgumentError, av.InvalidDataError, av.PatchWelcomeError) as error:
            raise _HarmError(_cannot_hold(video, "codecs")) from error
    try:
        found = read_facts(path)
    except InputError as error:
        raise _HarmError(_cannot_hold(video, "codecs")) from error
    for difference in differences(expected, found):
        if difference.is_essential:
            raise _HarmError(_cannot_hold(video, difference.what))
        draft.left_out.append(difference.what)
    return draft


def _cannot_hold(video: Video, what: str) -> str:
    return f"cannot hold the picture and sound of {video.path} unchanged: it loses the {what}"


def _fill(draft: Draft, changes: _Changes, *, is_rehearsal: bool) -> FileFacts:
    """Add and write all streams. Returns what the file should read back as."""
    if changes.frames is None:
        erasers = [_add_copied_picture(draft, is_rehearsal=is_rehearsal)]
    else:
        erasers = []
        _add_new_picture(draft, changes.frames)
    add_sound_tracks(draft, changes.sounds, keeps_others=changes.keeps_other_sounds)
    if not is_rehearsal:
        erasers += _add_other_video_tracks(draft)
        add_side_streams(draft)
    chapters, tags = add_chapters(draft), draft.harmless(draft.source.metadata)
    details = {**draft.source_facts.details, "chapters": chapters or None}
    for name in ("timecode", "reel name"):
        if isinstance(value := details[name], str):
            # Each format looks for it in one of these two places.
            for owner in (tags, draft.container.streams.video[0].metadata):
                _set_tag(owner, name.replace(" ", "_"), value)
    if changes.comment:
        _set_tag(tags, "comment", f"{tag(tags, 'comment') or ''} {changes.comment}".strip())
    draft.container.metadata.update(tags)
    draft.container.start_encoding()
    for packet in draft.interleaved():
        draft.container.mux(packet)
    if any(eraser.has_erased for eraser in erasers):
        draft.private.append("the camera's own data among the coded frames")
    return FileFacts(draft.expected, details, tags)


def _add_copied_picture(draft: Draft, *, is_rehearsal: bool) -> UserDataEraser:
    video, format, stored = draft.video, draft.format, picture_stream(draft.source)
    assert stored is not None
    is_reordered = stored.codec_context.reorder_depth > 0
    if format.muxer != "avi" and is_reordered and lacks_show_times(draft.source, stored):
        raise _HarmError(f"must know when each frame is shown, and {video.path} does not say when")
    if not format.can_hold(stored):
        raise _HarmError(_cannot_hold(video, f"picture's codec, {stored.codec_context.name}"))
    picture = CopiedPicture(video.path, draft.reopened(stored), draft.container, format)
    first = next(remaining := picture.packets())
    if first.is_discard and not format.is_quicktime:
        raise _HarmError(f"would show all of {video.path}, which was trimmed by hiding frames")
    if format.muxer == "avi":  # it starts when the first frame is decoded, before any is shown
        draft.zero = _decoding_time(first)
    packets: Iterator[Packet] = itertools.chain([first], remaining)
    if is_rehearsal:
        end = video.start + _REHEARSAL_SECONDS
        packets = itertools.takewhile(lambda packet: _decoding_time(packet) < end, packets)
    draft.add(picture.stream, packets, draft.facts_of(stored), like=stored)
    return picture.eraser


def _add_new_picture(draft: Draft, frames: Iterable[Frame]) -> None:
    video, original = draft.video, draft.source_facts.picture
    picture = NewPicture(video, original, frames, draft.container, draft.format)
    stored = picture_stream(draft.source)
    draft.add(picture.stream, picture.packets(), picture.facts, like=stored, start=video.start)
    if video.is_hdr:
        draft.left_out.append("high dynamic range: the colours were mapped to ordinary ones")


def _add_other_video_tracks(draft: Draft) -> Iterator[UserDataEraser]:
    for stream in draft.source.streams.video:
        if (facts := draft.facts_of(stream)).kind != "video track":
            continue
        if draft.format.muxer == "avi" or not draft.format.can_hold(stream):
            draft.left_out.append(f"video track (stream {stream.index})")
            continue
        copy = CopiedPicture(
            draft.video.path, draft.reopened(stream), draft.container, draft.format
        )
        draft.add(copy.stream, copy.packets(), facts, like=stream)
        yield copy.eraser


def _options(draft: Draft) -> dict[str, str]:
    if not draft.format.is_quicktime:
        return {}
    options = {"strict": "unofficial"}  # or FFmpeg leaves out Dolby Vision and 360° projections
    # Phones name their tags as they like. FFmpeg writes those if asked, but then no cover art.
    has_cover = any(stream.kind == "cover art" for stream in draft.source_facts.streams)
    if any("." in name for name in draft.source_facts.tags) and not has_cover:
        options["movflags"] = "use_metadata_tags"
    return options


def _set_tag(tags: dict[str, str], name: str, value: str) -> None:
    tags.pop(name.upper(), None)
    tags[name] = value


def _decoding_time(packet: Packet) -> float:
    return float((packet.dts or 0) * packet.time_base)
