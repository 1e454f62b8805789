"""One person's measures in every frame of a video."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from enface.clip import Clip
from enface.core.arrays import Floats, Ints
from enface.face.landmarks.indices import eye_distance
from enface.face.lips.measures import FROM_REST, lip_lengths
from enface.face.tracking.motion import Motion
from enface.phonetics.refinement import refined_blocks

POSE = ("yaw", "pitch", "roll")
# Below this the lips are hidden or the head is in profile, and the network makes them up.
_LEAST_CONFIDENCE = 0.1
# Rest is the median over this share of the frames: those with the lips nearest together.
_REST_SHARE = 0.25
# At high frame rates, differences are mostly jitter. This passes all below 22 Hz.
_SPEED_SMOOTHING_SECONDS = 0.006


@dataclass(frozen=True)
class LipFrames:
    """Each frame's `time` and `confidence`, and by name its `lengths`, `speeds` and `pose`."""

    time: Floats
    confidence: Floats
    lengths: dict[str, Floats]
    speeds: dict[str, Floats]
    pose: dict[str, Floats]
    seconds: float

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


def measure_frames(clip: Clip, motion: Motion, eyes_apart: float | None) -> LipFrames:
    """In true millimetres if the distance between the eyes' centres is given."""
    scale = eyes_apart / float(eye_distance(motion.usual_shape)) if eyes_apart else 1.0
    parts = [
        lip_lengths(scale * block.landmarks.astype(float)) for block in refined_blocks(clip, motion)
    ]
    poses = motion.poses
    is_measured = poses.found & (poses.confidence >= _LEAST_CONFIDENCE)
    lengths = {
        name: np.where(is_measured, np.concatenate([part[name] for part in parts]), np.nan)
        for name in parts[0]
    }
    if is_measured.any():
        at_rest = lengths["opening"] <= np.nanquantile(lengths["opening"], _REST_SHARE)
        for name in FROM_REST:
            lengths[name] -= np.median(lengths[name][at_rest])
    speeds = {name: speed_of(values, poses.time) for name, values in lengths.items()}
    pose = dict(zip(POSE, poses.angles.T, strict=True))
    return LipFrames(poses.time, poses.confidence, lengths, speeds, pose, clip.seconds)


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
