"""The second pass over a clip: one person's views in every frame."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from enface.core.arrays import Floats
from enface.core.threads import map_ahead
from enface.face.landmarks.indices import IBUG68
from enface.face.render.depth import refined_depth, usual_depth
from enface.face.render.donors import Donors
from enface.face.render.renderer import Renderer, Views
from enface.face.render.settings import ViewSettings
from enface.face.tracking.motion import FaceState, Motion
from enface.face.tracking.scan import Scan
from enface.media.frame import Frame


def render_views(
    scan: Scan,
    motion: Motion,
    settings: ViewSettings,
    names: Sequence[str],
    *,
    faces_only: bool = False,
) -> Iterator[tuple[Frame, Views]]:
    """Each frame of a scanned clip, with the named views of the person in `motion`.

    With `faces_only`, the caller hardly looks at the frames' own pictures, which is faster.
    """
    is_3d = settings.warp == "3d"
    depth = refined_depth(motion) if is_3d else usual_depth(motion.model)
    renderer = Renderer(motion.model, motion.identity, motion.usual_shape, settings, names, depth)
    donors = Donors(motion, renderer.surface)
    follows_lips = settings.centring and "mouth" in names
    centres = smoothed_centres(motion.mouth_centres, settings.centring) if follows_lips else None

    def render(item: tuple[Frame, FaceState | None]) -> tuple[Frame, Views]:
        frame, state = item
        centre = None if centres is None else centres[frame.index]
        donor = donors.of(frame.index) if is_3d and state else None
        return frame, renderer(frame.picture, state, centre, donor)

    states = motion.states()
    if not is_3d and settings.centring > 1:
        states = _with_steady_landmarks(states, settings.centring // 2)
    items = zip(scan.frames(faces_only=faces_only), states, strict=True)
    workers = max(scan.workers - 1, 0)  # the caller needs a core too, to encode
    for done, result in enumerate(map_ahead(render, items, workers=workers, ahead=2), 1):
        yield result
        scan.progress("rendering", done, len(scan.times))


def _with_steady_landmarks(
    states: Iterator[FaceState | None], reach: int
) -> Iterator[FaceState | None]:
    """As in the recipes' 2D crop: the mean shape over some frames, at this frame's place."""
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
