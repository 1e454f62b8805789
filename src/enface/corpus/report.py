"""report.html: what failed, how the heads are turned, and which crops to look at first.

It has no scripts, and loads only the clips that one plays.
Its lists are capped, so it stays small for any corpus.
"""

import base64
import heapq
import os
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from urllib.parse import quote

import jinja2

from enface.corpus.results import DOUBTFUL_CONFIDENCE, MISMATCH_SYNC, ClipResult
from enface.datasets.example import Example
from enface.face.render.views import FPS

REPORT = "report.html"
_LISTED, _PICTURED = 500, 300
_BIN_DEGREES, _LARGEST_DEGREES = 5, 60


@dataclass
class Summary:
    """What the report shows, gathered in one pass over the clips."""

    done: int = 0
    failed: int = 0
    left_out: int = 0
    mismatched: int = 0
    frames: int = 0
    doubtful: int = 0
    noticed: int = 0
    causes: Counter[str] = field(default_factory=Counter)
    seconds_left_out: Counter[str] = field(default_factory=Counter)
    failures: list[tuple[Example, ClipResult]] = field(default_factory=list)
    notices: list[tuple[Example, ClipResult]] = field(default_factory=list)
    angles: tuple[Counter[int], ...] = field(
        default_factory=lambda: (Counter(), Counter(), Counter())
    )
    least_trusted: list[tuple[Example, ClipResult]] = field(default_factory=list)

    def count(self, example: Example, result: ClipResult) -> bool:
        """Count one clip, and say whether there are pictures of it."""
        self.mismatched += _is_mismatched(result)
        if result.is_left_out:
            self.left_out += 1
            start, end = result.span or (0, result.frames / FPS)
            self.seconds_left_out[result.cause] += round(end - start)
            return bool(result.frames)
        if result.cause:
            self.failed += 1
            self.causes[result.cause] += 1
            if self.failed <= _LISTED:
                self.failures.append((example, result))
            return False
        self.done += 1
        self.frames += result.frames
        self.doubtful += result.confidence < DOUBTFUL_CONFIDENCE
        self.noticed += bool(result.notice)
        if result.notice and self.noticed <= _LISTED:
            self.notices.append((example, result))
        for bins, angle in zip(self.angles, result.angles, strict=True):
            clamped = min(max(angle, -_LARGEST_DEGREES), _LARGEST_DEGREES)
            bins[_BIN_DEGREES * round(clamped / _BIN_DEGREES)] += 1
        return True


def summarize(clips: Iterable[tuple[Example, ClipResult]]) -> Summary:
    """Count the clips, and pick those to show."""
    summary = Summary()
    succeeded = (clip for clip in clips if summary.count(*clip))
    summary.least_trusted = heapq.nsmallest(_PICTURED, succeeded, lambda clip: _trust(clip[1]))
    return summary


def _is_mismatched(result: ClipResult) -> bool:
    return result.sync is not None and result.sync < MISMATCH_SYNC


def _trust(result: ClipResult) -> tuple[float, ...]:
    # Above even odds, a lower sync mostly means a shorter clip, and confidence says more.
    sync = 0.5 if result.sync is None else min(result.sync, 0.5)
    return sync, not result.is_left_out, result.confidence, -result.turn


def report_page(title: str, summary: Summary, thumbnail: Callable[[str, str], bytes]) -> str:
    """The page. `thumbnail` gives the JPEG of a source and the name of its part."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("enface.corpus", "."), autoescape=True, trim_blocks=True
    )
    page = templates.get_template("report.html").render(
        title=title,
        summary=summary,
        doubtful_below=DOUBTFUL_CONFIDENCE,
        link=lambda path: quote(os.fsencode(path)),
        bins=range(-_LARGEST_DEGREES, _LARGEST_DEGREES + 1, _BIN_DEGREES),
        thumbnail=lambda source, part: base64.b64encode(thumbnail(source, part)).decode(),
    )
    return page.encode("utf-8", "backslashreplace").decode()  # for file names that are not UTF-8
