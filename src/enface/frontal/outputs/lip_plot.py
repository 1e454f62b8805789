"""The lips' trajectories before and after the head's motion is removed."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from enface.datasets.outputs import SIGNATURE
from enface.face.tracking.tracks import Track

_UPPER_AND_LOWER_LIP = [13, 14]


def plot_lips(blocks: Iterable[Track], path: Path) -> None:
    """Plot the middle of each lip in the picture and in the head's frame, and the mouth's size."""
    parts = [
        (
            block.time,
            block.scale,
            block.image_landmarks[:, _UPPER_AND_LOWER_LIP, :2],
            block.landmarks[:, _UPPER_AND_LOWER_LIP, :2],
            block.lip_opening,
            block.lip_width,
        )
        for block in blocks
    ]
    time, scale, seen, frontal, opening, width = map(np.concatenate, zip(*parts, strict=True))
    figure = Figure(figsize=(11, 7), layout="constrained")
    axes = figure.subplots(3, 2, sharex=True)
    style = {"marker": "o"} if len(time) == 1 else {}
    for column, (title, lips) in enumerate(
        [("In the picture", seen / np.nanmedian(scale)), ("Head motion removed", frontal)]
    ):
        lips = lips - np.nanmean(lips[:, 0], axis=0)
        axes[0, column].set_title(title)
        axes[0, column].plot(time, -lips[..., 1], label=["upper lip", "lower lip"], **style)
        axes[1, column].plot(time, lips[..., 0], **style)
    for row, label in enumerate(["up (mm)", "right (mm)"]):
        axes[row, 0].set_ylabel(label)
        axes[row, 1].sharey(axes[row, 0])
        axes[row, 0].autoscale()
    axes[0, 1].legend()
    for panel, values, label in zip(axes[2], [opening, width], ["opening", "width"], strict=True):
        panel.plot(time, values, color="black", **style)
        panel.set(xlabel="time (s)", ylabel=f"pose-free lip {label} (mm)")
    figure.savefig(path, dpi=100, metadata={"Software": SIGNATURE})
