"""The second pass over a clip: one person's views in every frame."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, repeat
from typing import NamedTuple

import numpy as np

from enface.core.arrays import Floats, Ints
from enface.core.threads import map_ahead
from enface.face.landmarks.indices import IBUG68
from enface.face.render.donors import Donor, Donors
from enface.face.render.renderer import Renderer, Views
from enface.face.render.settings import ViewSettings
from enface.face.tracking.footage import TrackedPiece
from enface.face.tracking.motion import FaceState, Motion
from enface.media.frame import Frame


class Placement(NamedTuple):
    """What the renderer needs of a frame besides its picture."""

    face: FaceState | None
    mouth_centre: Floats | None
    donor: Donor | None


@dataclass(frozen=True)
class PieceViews:
    """A loop over it gives one piece's frames with their views. Any process can do that."""

    piece: TrackedPiece
    faces_only: bool
    renderer: Renderer
    placements: Sequence[Placement]

    def __iter__(self) -> Iterator[tuple[Frame, Views]]:
        frames = self.piece.frames(faces_only=self.faces_only)
        for frame, placement in zip(frames, self.placements, strict=True):
            yield frame, self.renderer(frame.picture, *placement)


def render_views(
    frames: Iterable[Frame],
    shown: Ints,
    motion: Motion,
    settings: ViewSettings,
    names: Sequence[str],
    *,
    workers: int,
) -> Iterator[tuple[Frame, Views]]:
    """Each of a clip's `frames`, whose numbers are `shown`, with the named views of one person."""
    renderer, placements = _planned(shown, motion, settings, names)

    def render(item: tuple[Frame, Placement]) -> tuple[Frame, Views]:
        frame, placement = item
        return frame, renderer(frame.picture, *placement)

    return map_ahead(render, zip(frames, placements, strict=False), workers=workers, ahead=4)


def views_by_piece(
    pieces: Sequence[TrackedPiece],
    motion: Motion,
    settings: ViewSettings,
    names: Sequence[str],
    *,
    faces_only: bool,
) -> Iterator[PieceViews]:
    """The same views as `render_views` gives of all frames, to be rendered a piece at a time."""
    renderer, placements = _planned(np.arange(len(motion.poses)), motion, settings, names)
    for own in pieces:
        yield PieceViews(
            own, faces_only, renderer, list(islice(placements, len(own.piece.numbers)))
        )


def _planned(
    shown: Ints, motion: Motion, settings: ViewSettings, names: Sequence[str]
) -> tuple[Renderer, Iterator[Placement]]:
    is_3d = settings.warp == "3d"
    renderer = Renderer(motion.model, motion.identity, motion.usual_shape, settings, names)
    donors = Donors(motion, renderer.surface) if is_3d and "face" in names else None
    centres: Iterable[Floats | None] = repeat(None)
    if settings.centring and "mouth" in names and motion.poses.found[shown].any():
        centres = smoothed_centres(motion.mouth_centres[shown], settings.centring)
    states: Iterator[FaceState | None]
    states = chain.from_iterable(map(repeat, motion.states(), np.bincount(shown).tolist()))
    if not is_3d:
        states = _with_steady_landmarks(states, settings.centring // 2)
    return renderer, (
        Placement(state, centre, donors.of(frame) if donors and state else None)
        for frame, state, centre in zip(shown.tolist(), states, centres, strict=False)
    )


def _with_steady_landmarks(
    states: Iterator[FaceState | None], reach: int
) -> Iterator[FaceState | None]:
    """As in the recipes' 2D crop: the mean shape over some frames, at this frame's place."""
    if not reach:
        yield from states
        return
    window: deque[FaceState | None] = deque([None] * reach, 2 * reach + 1)
    for state in chain(states, [None] * reach):
        window.append(state)
        if len(window) < 2 * reach + 1:
            continue
        if (own := window[reach]) is None:
            yield None
            continue
        shapes = [own.image_landmarks]
        for step in range(1, reach + 1):
            before, after = window[reach - step], window[reach + step]
            if before is None or after is None:
                break
            shapes += [before.image_landmarks, after.image_landmarks]
        mean = np.mean(shapes, axis=0)
        yield replace(own, image_landmarks=mean + (own.image_landmarks - mean)[IBUG68].mean(axis=0))


def smoothed_centres(centres: Floats, frames: int) -> Floats:
    """A centred moving mean of (t, 2) positions, narrower near the ends. Gaps are interpolated."""
    ticks, known = np.arange(len(centres)), np.flatnonzero(np.isfinite(centres[:, 0]))
    whole = np.column_stack([np.interp(ticks, known, axis) for axis in centres[known].T])
    sums = np.vstack([np.zeros(2), whole.cumsum(axis=0)])
    reach = np.minimum(np.minimum(ticks, ticks[::-1]), frames // 2)
    return (sums[ticks + reach + 1] - sums[ticks - reach]) / (2 * reach + 1)[:, None]
