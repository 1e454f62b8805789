"""The preview: the input with its mesh, the views beside it, and the pose plotted below."""

import cv2
import numpy as np

from enface.clip import Clip
from enface.core.arrays import Floats, Image
from enface.face.geometry.sampling import sample_affine
from enface.face.render.renderer import Views
from enface.face.tracking.motion import Motion
from enface.media.frame import Frame

_PANEL = 256  # pixels
_PLOT_HEIGHT = 128  # pixels
_WIDEST_INPUT = 512  # pixels
_PLOT_SECONDS = 6.0
_BACKGROUND = (24, 26, 30)
_GRID = (70, 74, 82)
_TEXT = (235, 235, 235)
_MESH = (120, 255, 200)
_ANGLES = {"yaw": (86, 180, 233), "pitch": (230, 159, 0), "roll": (204, 121, 167)}
_SUBPIXEL_BITS = 4


class Preview:
    """Draws a clip's frames, which must come in order."""

    def __init__(self, clip: Clip, motion: Motion) -> None:
        self._poses, self._states = motion.poses, motion.states()
        height, width = clip.shape[:2]
        self._zoom = min(_PANEL / height, _WIDEST_INPUT / width)
        self._input_width = max(2 * round(width * self._zoom / 2), _PANEL // 2)
        self._input_size = (max(round(height * self._zoom), 1), max(int(width * self._zoom), 1))
        sides = motion.model.triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)
        self._edges = np.unique(np.sort(sides, axis=1), axis=0)
        self._largest_angle = max(20.0, 1.15 * float(np.nanmax(np.abs(self._poses.angles))))

    def __call__(self, frame: Frame, views: Views) -> Image:
        left = self._input_width
        canvas = np.full((_PANEL + _PLOT_HEIGHT, left + 2 * _PANEL, 3), _BACKGROUND, np.uint8)
        shown = self._input(frame)
        canvas[: shown.shape[0], : shown.shape[1]] = shown
        canvas[:_PANEL, left : left + _PANEL] = views.pixels["face"]
        mouth = cv2.resize(views.pixels["mouth"], (_PANEL, _PANEL), interpolation=cv2.INTER_CUBIC)
        canvas[:_PANEL, left + _PANEL :] = mouth
        for x, label in [(0, "input"), (left, "face"), (left + _PANEL, "mouth")]:
            canvas[:20, x : x + 56] //= 3
            _write(canvas, label, (x + 6, 14), _TEXT)
        self._plot(canvas[_PANEL:], frame.index)
        return canvas

    def _input(self, frame: Frame) -> Image:
        step = 1 / self._zoom
        to_picture = np.array([[step, 0, (step - 1) / 2], [0, step, (step - 1) / 2]])
        shown = sample_affine(frame.picture, to_picture, self._input_size)
        if (state := next(self._states)) is not None:
            points = (state.image_landmarks[:, :2] + 0.5) * self._zoom - 0.5
            meshed = shown.copy()
            _draw_lines(meshed, list(points[self._edges]), _MESH)
            cv2.addWeighted(meshed, 0.3, shown, 0.7, 0, dst=shown)
        return shown

    def _plot(self, panel: Image, index: int) -> None:
        times, (height, width) = self._poses.time, panel.shape[:2]
        span = min(_PLOT_SECONDS, max(times[-1] - times[0], 1e-3))
        start = np.clip(times[index] - span / 2, times[0], max(times[-1] - span, times[0]))
        frames = slice(*np.searchsorted(times, [start - 0.1, start + span + 0.1]))
        x = (times[frames] - start) / span * (width - 1)
        middle, cursor = (height + 20) / 2, (times[index] - start) / span * (width - 1)
        axes = np.array([[[0, middle], [width, middle]], [[cursor, 22], [cursor, height]]])
        _draw_lines(panel, list(axes), _GRID)
        found = self._poses.found[frames]
        breaks = np.flatnonzero(np.diff(found)) + 1
        for k, (name, colour) in enumerate(_ANGLES.items()):
            y = middle - self._poses.angles[frames, k] / self._largest_angle * (height - middle)
            runs = np.split(np.column_stack([x, y]), breaks)
            _draw_lines(panel, [run for run in runs if np.isfinite(run).all()], colour)
            if self._poses.found[index]:
                _write(
                    panel, f"{name} {self._poses.angles[index, k]:+.0f}", (6 + 90 * k, 16), colour
                )
        trust = self._poses.confidence[index]
        status = f"confidence {trust:.2f}" if self._poses.found[index] else "no face"
        _write(panel, status, (width - 130, 16), _TEXT)


def _draw_lines(image: Image, lines: list[Floats], colour: tuple[int, int, int]) -> None:
    fixed = [(line * 2**_SUBPIXEL_BITS).astype(np.int32) for line in lines]
    cv2.polylines(image, fixed, False, colour, 1, cv2.LINE_AA, _SUBPIXEL_BITS)


def _write(image: Image, text: str, at: tuple[int, int], colour: tuple[int, int, int]) -> None:
    cv2.putText(image, text, at, cv2.FONT_HERSHEY_SIMPLEX, 0.45, colour, 1, cv2.LINE_AA)
