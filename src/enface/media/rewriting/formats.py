"""The formats that a video is written back in."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import av


@dataclass(frozen=True)
class VideoFormat:
    """FFmpeg's `muxer`, and the codecs for what has to be encoded anew, the preferred one first."""

    muxer: str
    picture_codec: str
    lossy_sound_codecs: tuple[str, ...]
    lossless_sound_codecs: tuple[str, ...]
    subtitle_codec: str | None

    @property
    def is_quicktime(self) -> bool:
        """MP4 and QuickTime share their structure, with its edit lists and codec tags."""
        return self.muxer in ("mp4", "mov")

    def can_hold(self, stream: Any, *, tag: str | None = None) -> bool:
        """Whether a stream can be copied into it, if need be under this codec tag."""
        try:
            with av.open(io.BytesIO(), "w", format=self.muxer) as trial:
                copy = trial.add_stream_from_template(stream, opaque=True)
                if tag:
                    copy.codec_context.codec_tag = tag
                trial.start_encoding()
        except (ValueError, av.FFmpegError):
            return False
        return True


_MP4 = VideoFormat("mp4", "libx264", ("aac", "ac3"), ("alac",), "mov_text")
VIDEO_FORMATS = {
    ".mp4": _MP4,
    ".m4v": _MP4,
    ".mov": VideoFormat("mov", "libx264", ("aac", "ac3"), ("pcm",), "mov_text"),
    ".mkv": VideoFormat("matroska", "ffv1", (), ("flac", "pcm"), "subrip"),
    ".webm": VideoFormat("webm", "libvpx-vp9", ("libopus",), (), "webvtt"),
    ".avi": VideoFormat("avi", "libx264", (), ("pcm",), None),
}


def format_of(path: Path) -> VideoFormat:
    return VIDEO_FORMATS[path.suffix.lower()]
