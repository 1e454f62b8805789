"""What a speech model takes from the picture, and how that is put on the sound's clock."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from enface.core.arrays import Floats, Mask
from enface.face.lips.measures import flattened, lip_measures
from enface.face.render.settings import Warp
from enface.face.tracking.motion import Motion
from enface.face.tracking.tracks import Poses, Track

# Slower than about eight frames a second, or across dropped frames, lips cannot be followed.
_REACH_SECONDS = 0.065
_LEAST_CONFIDENCE = 0.4


@dataclass(frozen=True)
class VisualFeatures:
    """For each video frame its `time` in seconds, its `features`, and whether lips were `seen`."""

    time: Floats
    features: Floats
    seen: Mask

    @classmethod
    def join(cls, pieces: Iterable["VisualFeatures"]) -> "VisualFeatures":
        """Join consecutive pieces."""
        columns = zip(*((piece.time, piece.features, piece.seen) for piece in pieces), strict=True)
        return cls(*map(np.concatenate, columns))

    def at(self, seconds: Floats) -> tuple[Floats, Mask]:
        """The features at rising times, and where they are known. Elsewhere they are zero."""
        near = slice(*np.searchsorted(self.time, [seconds[0] - 1, seconds[-1] + 1]))
        time, features = self.time[near][self.seen[near]], self.features[near][self.seen[near]]
        if not len(time):
            nothing = np.zeros((len(seconds), self.features.shape[1]), np.float32)
            return nothing, np.zeros(len(seconds), bool)
        place = np.interp(seconds, time, np.arange(len(time)))
        before, after = np.floor(place).astype(np.intp), np.ceil(place).astype(np.intp)
        known = np.abs(time[place.round().astype(np.intp)] - seconds) <= _REACH_SECONDS
        weight = (place - before)[:, None]
        blend = (1 - weight) * features[before] + weight * features[after]
        return np.where(known[:, None], blend, 0).astype(np.float32), known


def no_features(features: int) -> VisualFeatures:
    """Those of a recording without a face."""
    return VisualFeatures(np.zeros(0), np.zeros((0, features), np.float32), np.zeros(0, bool))


def trusted(poses: Poses) -> Mask:
    """The frames in which the face is there, large enough, and neither hidden nor turned away."""
    return poses.found & (poses.confidence >= _LEAST_CONFIDENCE)


def lip_features(blocks: Iterable[Track], *, flat_on: Floats | None = None) -> VisualFeatures:
    """Measure a track's pose-free lips.

    The baseline without frontalization measures the image's landmarks instead, under the 2D
    similarity that carries them onto the (468, 3) shape `flat_on`.
    """
    return VisualFeatures.join(
        VisualFeatures(
            track.time,
            lip_measures(track.landmarks if flat_on is None else flattened(track, flat_on)),
            trusted(track),
        )
        for track in blocks
    )


def follow_lips(motion: Motion, warp: Warp = "3d", *, in_view_only: bool = False) -> VisualFeatures:
    """`lip_features` of one person in a clip, as views with this warp would show them."""
    is_flat = warp != "3d"
    return lip_features(
        motion.blocks(in_view_only=in_view_only), flat_on=motion.usual_shape if is_flat else None
    )
