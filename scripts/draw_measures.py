"""Draw the manual's picture of the lip measures, on the face model's mean shape.

python scripts/draw_measures.py docs/images/measures.png
"""

import sys

import numpy as np
from matplotlib.figure import Figure

from enface.face.landmarks import indices
from enface.face.shape.model import as_model

points = as_model(None).mean[:, :2].copy()
# Open the mouth: all below the line between the lips drops, most in the middle.
is_lower = points[:, 1] > points[[13, 14], 1].mean() - 0.004 * points[:, 0] ** 2 + 2
is_lower[indices.INNER_LIPS] = np.arange(20) > 10
points[is_lower, 1] += 9 * np.exp(-((points[is_lower, 0] / 24) ** 4))
figure = Figure(figsize=(7, 4.6), layout="constrained")
axes = figure.add_subplot(
    aspect="equal", xlim=(-62, 62), ylim=(points[152, 1] + 5, points[2, 1] - 8)
)
axes.axis("off")
axes.fill(*points[indices.OUTER_LIPS].T, "#e8b4ac")
axes.fill(*points[indices.INNER_LIPS].T, "#fff3c4", edgecolor="0.4")
axes.plot(*points[indices.OUTLINE].T, "0.7", *points[[98, 97, 2, 326, 327]].T, "0.7")


def arrow(name, start, end, label_at, style="<->"):
    axes.annotate("", end, start, arrowprops={"arrowstyle": style, "shrinkA": 0, "shrinkB": 0})
    axes.text(*label_at, name, va="center", ha="center", fontsize=10)


def upright(name, x, top, bottom, style="<->"):
    (x_top, y_top), (x_bottom, y_bottom) = points[[top, bottom]]
    axes.hlines([y_top, y_bottom], [x_top, x_bottom], x, "0.6", ":", linewidth=0.8)
    arrow(name, (x, y_top), (x, y_bottom), (x + np.sign(x) * 7, (y_top + y_bottom) / 2), style)


upright("opening", 28, 13, 14)
upright("height", 46, 0, 17)
upright("jaw", -50, 2, 152, "->")
upright("upper_lip", 12, 0, 2, "->")
upright("lower_lip", -30, 2, 17, "->")
below = points[17, 1] + 6
axes.vlines(points[[61, 291], 0], points[61, 1], below, "0.6", ":", linewidth=0.8)
arrow("width", (points[61, 0], below), (points[291, 0], below), (0, below + 3))
axes.text(*points[[13, 14]].mean(axis=0), "area", ha="center", va="center")
axes.plot(*points[[61, 291]].T, "k.")
figure.savefig(sys.argv[1], dpi=90)
