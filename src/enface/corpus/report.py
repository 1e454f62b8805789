"""report.html: what failed, how the heads are turned, and which crops to look at first.

It has no scripts and loads nothing. Its lists are capped, so it stays small for any corpus.
"""

import base64
import heapq
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import jinja2

from enface.corpus.results import ClipResult
from enface.datasets.example import Example

REPORT = "report.html"
_LISTED, _PICTURED = 500, 300
_BIN_DEGREES, _LARGEST_DEGREES = 5, 60
_DOUBTFUL = 0.8


@dataclass
class Summary:
    """What the report shows, gathered in one pass over the clips."""

    done: int = 0
    failed: int = 0
    frames: int = 0
    doubtful: int = 0
    noticed: int = 0
    causes: Counter[str] = field(default_factory=Counter)
    failures: list[tuple[Example, ClipResult]] = field(default_factory=list)
    notices: list[tuple[Example, ClipResult]] = field(default_factory=list)
    angles: tuple[Counter[int], ...] = field(
        default_factory=lambda: (Counter(), Counter(), Counter())
    )
    least_trusted: list[tuple[Example, ClipResult]] = field(default_factory=list)

    def count(self, example: Example, result: ClipResult) -> bool:
        """Count one clip, and say whether it succeeded."""
        if result.cause:
            self.failed += 1
            self.causes[result.cause] += 1
            if self.failed <= _LISTED:
                self.failures.append((example, result))
            return False
        self.done += 1
        self.frames += result.frames
        self.doubtful += result.confidence < _DOUBTFUL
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
    summary.least_trusted = heapq.nsmallest(
        _PICTURED, succeeded, lambda c: (c[1].confidence, -c[1].turn)
    )
    return summary


def report_page(title: str, summary: Summary, thumbnail: Callable[[str], bytes]) -> str:
    """The page. `thumbnail` gives the JPEG of a source."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("enface.corpus", "."), autoescape=True, trim_blocks=True
    )
    page = templates.get_template("report.html").render(
        title=title,
        summary=summary,
        doubtful_below=_DOUBTFUL,
        bins=range(-_LARGEST_DEGREES, _LARGEST_DEGREES + 1, _BIN_DEGREES),
        thumbnail=lambda source: base64.b64encode(thumbnail(source)).decode(),
    )
    return page.encode("utf-8", "backslashreplace").decode()  # for file names that are not UTF-8
