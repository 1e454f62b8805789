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

from enface.corpus.clips import DOUBTFUL_CONFIDENCE, MISMATCH_SYNC
from enface.corpus.listing import Listed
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
    failures: list[Listed] = field(default_factory=list)
    notices: list[Listed] = field(default_factory=list)
    angles: tuple[Counter[int], ...] = field(
        default_factory=lambda: (Counter(), Counter(), Counter())
    )
    least_trusted: list[Listed] = field(default_factory=list)

    def count(self, row: Listed) -> bool:
        """Count one row, and say whether there are pictures of it."""
        if row.failure:
            self.failed += 1
            self.causes[row.failure.detail] += 1
            if self.failed <= _LISTED:
                self.failures.append(row)
        if row.clip is None:
            return False
        segment, tracking = row.clip.segment, row.clip.tracking
        self.mismatched += segment.sync is not None and segment.sync < MISMATCH_SYNC
        if row.cause or tracking is None:
            self.left_out += 1
            seconds = row.example.frames / FPS if segment.is_whole else segment.end - segment.start
            self.seconds_left_out[row.cause.words if row.cause else ""] += round(seconds)
            return tracking is not None
        self.done += 1
        self.frames += tracking.frames
        self.doubtful += tracking.confidence < DOUBTFUL_CONFIDENCE
        self.noticed += bool(row.clip.notice)
        if row.clip.notice and self.noticed <= _LISTED:
            self.notices.append(row)
        for bins, angle in zip(self.angles, tracking.angles, strict=True):
            clamped = min(max(angle, -_LARGEST_DEGREES), _LARGEST_DEGREES)
            bins[_BIN_DEGREES * round(clamped / _BIN_DEGREES)] += 1
        return True


def summarize(rows: Iterable[Listed]) -> Summary:
    """Count the rows, and pick those to show."""
    summary = Summary()
    summary.least_trusted = heapq.nsmallest(_PICTURED, filter(summary.count, rows), _trust)
    return summary


def _trust(row: Listed) -> tuple[float, ...]:
    assert row.clip is not None
    assert row.clip.tracking is not None
    sync, tracking = row.clip.segment.sync, row.clip.tracking
    # Above even odds, a lower sync mostly means a shorter clip, and confidence says more.
    return (
        0.5 if sync is None else min(sync, 0.5),
        not row.cause,
        tracking.confidence,
        -tracking.turn,
    )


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
