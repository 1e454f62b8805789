"""The files that `frontalize` writes for one person."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import get_args

from enface.clip import Clip
from enface.core.arrays import Image
from enface.datasets.outputs import PICTURES, SIGNATURE
from enface.face.render.sequence import PieceViews
from enface.face.render.views import VIEWS, ViewName
from enface.face.tracking.motion import Motion
from enface.face.tracking.tracks import save_track
from enface.frontal.outputs.crop import CropSettings, write_crop
from enface.frontal.outputs.openface import write_openface
from enface.frontal.outputs.preview import Preview
from enface.media.audio import Sound
from enface.media.carried_sound import SoundAhead
from enface.media.frame import Frame
from enface.media.image import write_image
from enface.media.writer import EncodedFrame, PieceEncoder, VideoWriter

OpenWriter = Callable[[str, tuple[int, int]], VideoWriter]
# For a shorter video, a thread saves less time than it costs.
_LEAST_FRAMES_AHEAD = 300


def carried_tracks(clip: Clip, outputs: Sequence[str]) -> list[Sound]:
    """The sound tracks of which these outputs carry one."""
    return clip._sounds if any(name in (*PICTURES, "crop") for name in outputs) else []


def sound_ahead(clip: Clip, outputs: Sequence[str]) -> AbstractContextManager[SoundAhead | None]:
    """Before the tracking: refuse sound that is past the limits, and begin to encode it.

    A choice among several tracks has to wait for the lips.
    """
    tracks = carried_tracks(clip, outputs)
    is_long = clip.video and (clip.video.expected_frames or 0) >= _LEAST_FRAMES_AHEAD
    return closing(SoundAhead(tracks[0])) if is_long and len(tracks) == 1 else nullcontext()


def write_outputs(
    clip: Clip,
    motion: Motion,
    folder: Path,
    names: Mapping[str, str],
    crop: CropSettings,
    *,
    watch: Callable[[Frame, Image], None] | None = None,
    sound: SoundAhead | None = None,
) -> None:
    """Write the outputs that `file_names` named. `watch` is shown each frame's mouth view.

    `sound` is the clip's own, if that was encoded ahead.
    """
    folder.mkdir(parents=True, exist_ok=True)
    paths = {kind: folder / name for kind, name in names.items()}
    if sound:
        sound.end_at(clip.seconds)

    def writer(kind: str, shape: tuple[int, int]) -> VideoWriter:
        carried = sound or clip._sound
        return VideoWriter(paths[kind], shape, clip.rate, sound=carried, comment=SIGNATURE)

    if "pose" in paths:
        motion.poses.write_csv(paths["pose"])
    if "track" in paths:
        save_track(paths["track"], motion.poses, motion.identity, motion.blocks)
    if "openface" in paths:
        write_openface(motion.poses, clip.shape, paths["openface"])
    if "lips" in paths:
        from enface.frontal.outputs.lip_plot import plot_lips

        plot_lips(motion.blocks(), paths["lips"])
    if "crop" in paths:
        write_crop(
            clip, motion.poses, crop, paths["crop"], paths["crop_boxes"], partial(writer, "crop")
        )
    pictures = {kind: paths[kind] for kind in PICTURES if kind in paths}
    if pictures and clip._pieces and not watch and "preview" not in pictures:
        _write_by_piece(clip, motion, pictures, writer)
    elif pictures or watch:
        _write_pictures(clip, motion, pictures, writer, watch)


def _write_by_piece(
    clip: Clip, motion: Motion, paths: Mapping[str, Path], open_writer: OpenWriter
) -> None:
    views = [name for name in get_args(ViewName) if name in paths]
    with ExitStack() as stack:
        writers = {name: stack.enter_context(open_writer(name, _shape(name))) for name in views}
        pieces = clip._views_by_piece(motion, views)
        for encoded in clip._map_pieces(partial(_encoded, views, clip.rate), pieces, "rendering"):
            for name, writer in writers.items():
                writer.write_encoded(encoded[name])


def _encoded(
    names: Sequence[ViewName], rate: Fraction, piece: PieceViews
) -> dict[str, list[EncodedFrame]]:
    encoders = {name: PieceEncoder(_shape(name), rate) for name in names}
    for frame, views in piece:
        for name, encoder in encoders.items():
            encoder.write(views.pixels[name], frame.time)
    return {name: encoder.finish() for name, encoder in encoders.items()}


def _shape(view: ViewName) -> tuple[int, int]:
    return VIEWS[view].size, VIEWS[view].size


def _write_pictures(
    clip: Clip,
    motion: Motion,
    paths: Mapping[str, Path],
    open_writer: OpenWriter,
    watch: Callable[[Frame, Image], None] | None,
) -> None:
    preview = Preview(clip, motion) if "preview" in paths else None
    views = [n for n in get_args(ViewName) if n in paths or preview or (watch and n == "mouth")]
    with ExitStack() as stack:
        writers: dict[str, VideoWriter] = {}
        for frame, rendered in clip.views(motion, views, faces_only=not preview):
            pictures = dict(rendered.pixels)
            if preview:
                pictures["preview"] = preview(frame, rendered)
            if watch:
                watch(frame, pictures["mouth"])
            for kind, path in paths.items():
                if clip.is_photo:
                    write_image(path, pictures[kind], software=SIGNATURE)
                    continue
                if kind not in writers:
                    height, width = pictures[kind].shape[:2]
                    writers[kind] = stack.enter_context(open_writer(kind, (height, width)))
                writers[kind].write(pictures[kind], frame.time)
