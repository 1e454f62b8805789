"""Opening a media file with PyAV, and finding the streams that matter in it."""

from pathlib import Path
from typing import Any

import av
from av.container import InputContainer, OutputContainer
from av.stream import Disposition

from enface.core.errors import InputError
from enface.core.files import PathLike, existing_file

# FFmpeg draws text files as pictures of a terminal.
_TEXT_FORMATS = {"tty", "bin", "xbin", "adf", "idf"}
# Old files have tags in any encoding. PyAV 18 fails on them unless told not to; 19 has no switch.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__[:3] == "18." else {}


def open_input(path: PathLike, *, skips_pictures: bool = False) -> InputContainer:
    """Open a local video or sound file.

    Unless it `skips_pictures`, FFmpeg decodes a frame at once, which takes much memory at 4K.
    """
    path = existing_file(path)
    refusal = f"{path}: is damaged, or is not a video or sound file"
    try:
        # The whitelist keeps a playlist in disguise from reaching the network.
        options = {"protocol_whitelist": "file"}
        probing = {"skip_frame": "all"} if skips_pictures else {}
        container = av.open(_url(path), options=probing, container_options=options, **_ANY_TAGS)
    except PermissionError as error:
        raise InputError(f"{path}: permission denied") from error
    except av.FFmpegError as error:
        raise InputError(refusal) from error
    if container.format.name in _TEXT_FORMATS:
        container.close()
        raise InputError(refusal)
    return container


def open_output(
    path: Path, options: dict[str, str] | None = None, *, muxer: str | None = None
) -> OutputContainer:
    """Create a file, by default in the format that its name asks for."""
    return av.open(_url(path), "w", format=muxer, container_options=options)


def has_picture(path: PathLike) -> bool:
    """Whether it is more than a sound file. A folder may hold frames."""
    if Path(path).is_dir():
        return True
    with open_input(path) as container:
        return picture_stream(container) is not None


def picture_stream(container: InputContainer) -> av.VideoStream | None:
    """The main video stream. Cover art is none."""
    moving = [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]
    return max(moving, key=lambda s: bool(s.disposition & Disposition.default), default=None)


def sound_stream(container: InputContainer, track: int | None = None) -> av.AudioStream | None:
    """A sound track, from 1, or else the main one; None if it cannot be decoded."""
    streams = container.streams.audio
    known = [s for s in (streams[track - 1 : track] if track else streams) if s.codec_context]
    return max(known, key=lambda s: bool(s.disposition & Disposition.default), default=None)


def lacks_show_times(container: InputContainer, stream: av.VideoStream) -> bool:
    """Whether the format times only the decoding of frames that may be stored out of order.

    The presentation times that PyAV then gives are FFmpeg's guesses, and wrong.
    """
    return stream.codec_context.name in ("h264", "hevc") and container.format.name in ("avi", "asf")


def _url(path: Path) -> str:
    # Without the prefix, FFmpeg takes what precedes a colon in a name for a protocol.
    return f"file:{path.absolute()}"
