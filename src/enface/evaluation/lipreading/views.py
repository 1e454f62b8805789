"""A test video's 2D crops and frontal views: as recorded, and under synthetic head turns."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from enface.clip import Clip
from enface.core.arrays import Image
from enface.core.errors import NoFaceError
from enface.core.files import PathLike
from enface.evaluation.heads import HeadMaker, head_angles
from enface.face.render.settings import Method, ViewSettings
from enface.face.render.views import FPS, VIEW_SIZE
from enface.face.tracking.tracks import Track
from enface.media.frame import Frame
from enface.media.video import Video

RECORDED = "as recorded"
TESTED: dict[Method, str] = {"similarity": "2D crop", "dynamic": "frontal"}
_TURN_STEP = 15
TURNS = {
    "0": "synthetic, still at 0°",
    "15": "synthetic, held at 15°",
    "30": "synthetic, held at 30°",
    "moving": "synthetic, moving within 30°",
}


def conditions(
    video: PathLike,
    wanted: Collection[ViewSettings],
    heads: HeadMaker | None,
    turns: Sequence[str],
    seed: Sequence[int],
) -> Iterator[tuple[str, str, dict[ViewSettings, Image]]]:
    """Each condition's name, the real head's turn, and grey views under each `wanted` setting.

    A synthetic clip is tracked from its pixels like any other: nothing knows its true pose.
    """
    frames = list(Video(video, fps=FPS))
    views, track = _mouths(frames, wanted)
    yield RECORDED, _real_turn(track), views
    if heads is None or track is None or not track.found.all():
        return
    head = heads([frame.pixels for frame in frames], track.image_landmarks)
    for turn in turns:
        rng = np.random.default_rng([*seed, list(TURNS).index(turn)])
        pictures = head.clip(head_angles(turn, len(frames), rng))
        yield (
            TURNS[turn],
            "",
            _mouths([Frame(k, k / FPS, p) for k, p in enumerate(pictures)], wanted)[0],
        )


def _real_turn(track: Track | None) -> str:
    if track is None:
        return ""
    step = min(int(np.nanmean(np.abs(track.angles[:, 0])) / _TURN_STEP), 3) * _TURN_STEP
    return f"{RECORDED}, turned {step}° " + (
        "or more" if step == 3 * _TURN_STEP else f"to {step + _TURN_STEP}°"
    )


def _mouths(
    frames: list[Frame], wanted: Collection[ViewSettings]
) -> tuple[dict[ViewSettings, Image], Track | None]:
    """Each kind of view from the same landmarks; black ones if there is no face."""
    with Clip(frames) as clip:
        try:
            person = clip.choose()
        except NoFaceError:
            black = np.zeros((len(frames), VIEW_SIZE, VIEW_SIZE), np.uint8)
            return dict.fromkeys(wanted, black), None
        views = {}
        for settings in wanted:
            viewed = clip._using(settings)
            views[settings] = np.array(list(viewed.mouths(viewed.fit(person))))
        return views, Track.join(clip.fit(person).blocks())
