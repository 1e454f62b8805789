"""One person's measures in every frame of a video."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from enface.clip import Clip
from enface.core.arrays import Floats, Image, Ints, Mask, ramp
from enface.core.threads import map_ahead
from enface.face.landmarks.crop import Crop
from enface.face.landmarks.indices import CHIN, eye_distance
from enface.face.render.renderer import Views
from enface.face.render.sequence import PieceViews
from enface.face.render.views import View
from enface.face.tracking.motion import FaceState, Motion
from enface.media.frame import Frame
from enface.phonetics.aperture import aperture_lengths, find_gaps, trust, within_edges
from enface.phonetics.chin import STRIP_SHAPE, chin_shifts, chin_strip
from enface.phonetics.rules import LIP
from enface.phonetics.sighting import COLUMNS, MIDDLE, sighted

Watch = Callable[[int, Image], None]
Row = dict[str, Any]
POSE = ("yaw", "pitch", "roll")
MEASURES = (
    "opening", "width", "jaw", "height", "area", "upper_lip", "lower_lip", "asymmetry",
    "aperture_width", "rounding",
)  # fmt: skip
USUAL_EYE_DISTANCE = 63.0
LEAST_TRUSTED = 0.5
"""The confidence from which frames and tokens count in statistics and figures."""
_USUAL_WIDTH_MM = 47.0
# Below this the lips are hidden or the head is in profile, and the network makes them up.
_LEAST_CONFIDENCE = 0.1
# Rest is the median over this share of the frames: those with the lips nearest together.
_REST_SHARE = 0.25
# How far each moves with a millimetre of opening, as the median of 80 real clips has it.
_FROM_REST = {"jaw": 0.3, "upper_lip": 0.13, "lower_lip": 0.69}
# At high frame rates, differences are mostly jitter. This passes all below 22 Hz.
_SPEED_SMOOTHING_SECONDS = 0.006

logger = logging.getLogger(__name__)


class Edges(NamedTuple):
    """What was measured, in the pixels of the face view.

    Each frame has two `corners`, and an `upper` and a `lower` edge of `COLUMNS` points.
    """

    corners: Floats
    upper: Floats
    lower: Floats


@dataclass(frozen=True)
class LipFrames:
    """Each frame's `time` and `confidence`, and by name its `lengths`, `speeds` and `pose`.

    The picture lasts from `start` to `seconds`.
    """

    time: Floats
    confidence: Floats
    lengths: dict[str, Floats]
    speeds: dict[str, Floats]
    pose: dict[str, Floats]
    seconds: float
    start: float = 0.0

    def columns(self) -> dict[str, Floats]:
        speeds = {f"{name}_speed": values for name, values in self.speeds.items()}
        return {
            "time": self.time,
            "confidence": self.confidence,
            **self.lengths,
            **speeds,
            **self.pose,
        }

    def runs(self) -> list[Ints]:
        """The frames of each stretch in which the lips are measured."""
        return _runs(self.lengths["opening"])


def measure_frames(
    clip: Clip,
    motion: Motion,
    eyes_apart: float | None = None,
    watch: Watch | None = None,
) -> tuple[LipFrames, Edges]:
    """In true millimetres if the distance between the eyes' centres is given.

    Jaw, lips and rounding are not yet `from_rest`. `watch` is shown each measured face view.
    """
    poses, view = motion.poses, View.on(motion.usual_shape, "face")
    is_measured = poses.found & (poses.confidence >= _LEAST_CONFIDENCE)
    seen = _sightings(clip, motion, is_measured, view, watch)
    gaps, contradiction = find_gaps(seen["gap"], seen["darkness"])
    gaps, seam_shift, edge_doubt = within_edges(gaps, seen["overlaps"])
    seen["seam"] += seam_shift
    seen["jaw"] += _jaw_correction(seen, gaps[:, MIDDLE], poses.angles)

    scale = (eyes_apart or USUAL_EYE_DISTANCE) / float(eye_distance(motion.usual_shape))
    lengths = {name: scale * seen[name] for name in (*_FROM_REST, "width", "height", "asymmetry")}
    lengths |= aperture_lengths(scale * gaps, scale * seen["x"])
    lengths["rounding"] = 1 - scale * seen["slit"] / _USUAL_WIDTH_MM
    lengths = {name: lengths[name] for name in MEASURES}

    doubt = np.maximum(contradiction + edge_doubt, seen["spread"])
    trusted = trust(lengths["opening"], doubt, seen["contrast"])
    trusted *= 1 - (1 - LIP.poor_picture_trust) * seen["poor_picture"]
    if (seen["poor_picture"][is_measured] > 0.5).sum() > is_measured.sum() / 2:
        logger.warning(
            "%s: is grey, dark or washed out, so its openings may be a quarter off; compare it "
            "only with footage of its kind",
            clip.name,
        )
    confidence = poses.confidence * np.where(is_measured, trusted, 1)
    speeds = {name: speed_of(values, poses.time) for name, values in lengths.items()}
    pose = dict(zip(POSE, poses.angles.T, strict=True))
    edges = [np.stack([seen["x"], seen["seam"] + side * gaps / 2], axis=-1) for side in (-1, 1)]
    origin = view.project(np.zeros(3))[:2]
    return (
        LipFrames(poses.time, confidence, lengths, speeds, pose, clip.seconds),
        Edges(*(view.zoom * points + origin for points in (seen["corners"], *edges))),
    )


def _sightings(
    clip: Clip, motion: Motion, wanted: Mask, view: View, watch: Watch | None
) -> dict[str, Floats]:
    """The fields and lengths of each frame's `Sighting`, by name. They are NaN if not `wanted`."""
    crop = Crop.around(view.project(motion.usual_shape))
    shapes = dict.fromkeys(("x", "seam", "gap", "darkness"), (COLUMNS,)) | {
        "corners": (2, 2),
        "overlaps": (2,),
        "chin_strip": STRIP_SHAPE,
    }
    names = [*shapes, *_FROM_REST, "width", "height", "asymmetry"]
    names += ["slit", "contrast", "poor_picture", "spread", "chin"]
    seen = {
        name: np.full((len(wanted), *shapes.get(name, ())), np.nan, np.float32) for name in names
    }

    def frames() -> Iterator[tuple[Frame, Views, FaceState | None]]:
        rendered = zip(clip.views(motion, "face", faces_only=True), motion.states(), strict=True)
        for number, ((frame, views), state) in enumerate(rendered):
            if watch and state and wanted[number]:
                watch(number, views.pixels["face"])
            yield frame, views, state if wanted[number] else None

    rows: Iterable[Row]
    if clip._pieces and not watch:  # all of a piece's views would be too many to send back
        sight = partial(_sight_piece, view, crop, wanted)
        pieces = clip._views_by_piece(motion, ["face"])
        rows = chain.from_iterable(clip._map_pieces(sight, pieces, "measuring"))
    else:
        rows = map_ahead(lambda item: _sight(view, crop, *item), frames(), workers=clip._workers)
    for number, row in enumerate(rows):
        for name in row.keys() & seen.keys():
            seen[name][number] = row[name]
    return seen


def _sight_piece(view: View, crop: Crop, wanted: Mask, piece: PieceViews) -> list[Row]:
    frames = zip(piece, piece.placements, wanted[piece.piece.piece.numbers], strict=True)
    return [
        _sight(view, crop, frame, views, placement.face if is_wanted else None)
        for (frame, views), placement, is_wanted in frames
    ]


def _sight(view: View, crop: Crop, frame: Frame, views: Views, state: FaceState | None) -> Row:
    """One frame's values by name. Without a `state` there are none."""
    if state is None:
        return {}
    sighting = sighted(views.pixels["face"], view, crop)
    chin = {"chin_strip": chin_strip(frame.picture, state), "chin": state.landmarks[CHIN, 1]}
    return sighting._asdict() | sighting.lengths | chin


def _jaw_correction(seen: dict[str, Floats], opening: Floats, angles: Floats) -> Floats:
    """What the chin's pixels add to the network's jaw. It is zero at rest."""
    correction, known = np.zeros(len(opening)), np.isfinite(opening)
    if known.any():
        shifts, matches = chin_shifts(seen["chin_strip"][known])
        more = shifts + (seen["chin"] - seen["jaw"])[known]
        more -= np.median(more[opening[known] <= np.quantile(opening[known], _REST_SHARE)])
        yaw, pitch, _ = angles[known].T
        turns = np.hypot(yaw, pitch - np.median(pitch))
        correction[known] = (
            more * ramp(matches, *LIP.chin_match) * ramp(turns, *LIP.chin_turn_degrees)
        )
    return correction


def from_rest(videos: Sequence[LipFrames]) -> list[LipFrames]:
    """One speaker's videos, with jaw and lips measured from where they are when the lips are shut.

    What opening is left in the nearest frames is allowed for, since a short clip may never shut.
    Rounding becomes a share of the speaker's own usual width.
    """
    opening = np.concatenate([frames.lengths["opening"] for frames in videos])
    if np.isnan(opening).all():
        return list(videos)
    nearest, rest = opening <= np.nanquantile(opening, _REST_SHARE), {}
    for name, slope in _FROM_REST.items():
        values = np.concatenate([frames.lengths[name] for frames in videos])
        rest[name] = np.median((values - slope * opening)[nearest])
    widths = np.concatenate([frames.lengths["width"] for frames in videos])
    factor = _USUAL_WIDTH_MM / float(np.nanmedian(widths))

    def rebased(frames: LipFrames) -> LipFrames:
        lengths = {name: values - rest.get(name, 0) for name, values in frames.lengths.items()}
        lengths["rounding"] = 1 - factor * (1 - lengths["rounding"])
        speeds = frames.speeds | {"rounding": factor * frames.speeds["rounding"]}
        return replace(frames, lengths=lengths, speeds=speeds)

    return list(map(rebased, videos))


def speed_of(values: Floats, time: Floats) -> Floats:
    """Change a second, by central differences within each stretch that has values."""
    speed = np.full(len(values), np.nan)
    for run in _runs(values):
        if len(run) > 1:
            frames = _SPEED_SMOOTHING_SECONDS / np.median(np.diff(time[run]))
            speed[run] = gaussian_filter1d(np.gradient(values[run], time[run]), frames)
    return speed


def _runs(values: Floats) -> list[Ints]:
    known = np.flatnonzero(np.isfinite(values))
    return np.split(known, np.flatnonzero(np.diff(known) > 1) + 1) if len(known) else []
