"""The second pass over a clip: one person's views in every frame."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, repeat

import numpy as np

from enface.core.arrays import Floats, Ints
from enface.core.threads import map_ahead
from enface.face.landmarks.indices import IBUG68
from enface.face.render.donors import Donors
from enface.face.render.renderer import Renderer, Views
from enface.face.render.settings import ViewSettings
from enface.face.tracking.motion import FaceState, Motion
from enface.media.frame import Frame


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
    is_3d = settings.warp == "3d"
    renderer = Renderer(motion.model, motion.identity, motion.usual_shape, settings, names)
    donors = Donors(motion, renderer.surface) if is_3d and "face" in names else None
    centres: Iterable[Floats | None] = repeat(None)
    if settings.centring and "mouth" in names and motion.poses.found[shown].any():
        centres = smoothed_centres(motion.mouth_centres[shown], settings.centring)

    def render(item: tuple[Frame, FaceState | None, Floats | None]) -> tuple[Frame, Views]:
        frame, state, centre = item
        donor = donors.of(frame.index) if donors and state else None
        return frame, renderer(frame.picture, state, centre, donor)

    counts = np.bincount(shown).tolist()
    states = chain.from_iterable(map(repeat, motion.states(), counts))
    items = zip(
        frames,
        states if is_3d else _with_steady_landmarks(states, settings.centring // 2),
        centres,
        strict=False,
    )
    return map_ahead(render, items, workers=workers, ahead=4)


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
