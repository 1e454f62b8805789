"""tokens.html: each token's mouth with the measured edges, the outliers first."""

import base64
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import jinja2
import numpy as np

from enface.core.arrays import Floats, Image
from enface.phonetics.frames import Edges, LipFrames
from enface.phonetics.table import Table
from enface.phonetics.tokens import Token

MOST_TOKENS = 2000
# The box around the mouth in the face view.
_MOUTH_LEFT_PIXELS = 80
_MOUTH_TOP_PIXELS = 141
_MOUTH_WIDTH_PIXELS = 96
_MOUTH_HEIGHT_PIXELS = 72
_JUDGED = ("opening_min", "opening_max", "width_mean")
_LEAST_SPREAD_MM = 0.7  # or a label whose tokens all agree would make outliers of noise
_DOUBT_WEIGHT = 6.0  # no confidence at all is as odd as so many standard deviations


class Still(NamedTuple):
    """One frame of a token: a JPEG in base 64, and SVG's points for its edges and corners."""

    jpeg: str
    edges: str
    corners: list[list[float]]
    caption: str


class Mouths:
    """The mouth of each frame that `add` is shown, in a temporary file. Close it afterwards."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._places: dict[int, tuple[int, int]] = {}

    def add(self, number: int, face: Image) -> None:
        mouth = face[
            _MOUTH_TOP_PIXELS : _MOUTH_TOP_PIXELS + _MOUTH_HEIGHT_PIXELS,
            _MOUTH_LEFT_PIXELS : _MOUTH_LEFT_PIXELS + _MOUTH_WIDTH_PIXELS,
            ::-1,
        ]
        jpeg = cv2.imencode(".jpg", mouth, [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes()
        self._places[number] = self._file.tell(), self._file.write(jpeg)

    def stills(self, token: Token, frames: LipFrames, edges: Edges) -> list[Still]:
        """Its narrowest frame, its middle one and its widest, in the order of time."""
        times = [token.start, (token.start + token.end) / 2, token.end]
        first, middle, last = np.searchsorted((frames.time[1:] + frames.time[:-1]) / 2, times)
        opening = frames.lengths["opening"]
        own = sorted((k for k in range(first, last + 1) if k in self._places), key=opening.item)
        chosen = {*own[:1], *own[-1:], *{middle} & {*own}}
        return [self._still(number, frames, edges) for number in sorted(chosen)]

    def close(self) -> None:
        self._file.close()

    def _still(self, number: int, frames: LipFrames, edges: Edges) -> Still:
        start, length = self._places[number]
        self._file.seek(start)
        corner = np.array([_MOUTH_LEFT_PIXELS, _MOUTH_TOP_PIXELS]) - 0.5
        outline = np.vstack([edges.upper[number, ::2], edges.lower[number, ::-2]]) - corner
        opening, width = (frames.lengths[name][number] for name in ("opening", "width"))
        return Still(
            base64.b64encode(self._file.read(length)).decode(),
            " ".join(f"{x:.1f},{y:.1f}" for x, y in outline),
            (edges.corners[number] - corner).round(1).tolist(),
            f"{frames.time[number]:.2f} s: {opening:.1f} × {width:.1f} mm",
        )


def oddness(table: Table) -> Floats:
    """How far each token lies from its speaker's others of that label, or how little it is trusted.

    The unit is a robust standard deviation.
    """
    groups = defaultdict(list)
    for row, key in enumerate(zip(table["speaker"], table["label"], strict=True)):
        groups[key].append(row)
    values = np.column_stack([table[name] for name in _JUDGED])
    odd = _DOUBT_WEIGHT * (1 - np.nan_to_num(table["confidence"]))
    for rows in groups.values():
        if known := [row for row in rows if np.isfinite(values[row]).all()]:
            away = np.abs(values[known] - np.median(values[known], axis=0))
            spread = np.maximum(1.48 * np.median(away, axis=0), _LEAST_SPREAD_MM)
            odd[known] = np.maximum(odd[known], (away / spread).max(axis=1))
    return odd


def write_sheet(path: Path, table: Table, stills: Sequence[list[Still]]) -> None:
    """`stills` has those of each row."""
    odd = oddness(table)
    tokens = [
        {name: column[row] for name, column in table.items()}
        | {"odd": odd[row], "stills": stills[row]}
        for row in np.argsort(-odd, kind="stable")[:MOST_TOKENS]
    ]
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("enface.phonetics", "."), autoescape=True, trim_blocks=True
    )
    page = templates.get_template("sheet.html")
    text = page.render(
        tokens=tokens, total=len(odd), width=_MOUTH_WIDTH_PIXELS, height=_MOUTH_HEIGHT_PIXELS
    )
    path.write_text(text, "utf-8", "backslashreplace")
