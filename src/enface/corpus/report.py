"""report.html: what failed, how the heads are turned, and which crops to look at first.

It has no scripts and loads nothing. Its lists are capped, so it stays small for any corpus.
"""

import base64
import heapq
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

import jinja2

from enface.corpus.records import Entry, Outcome
from enface.files import staged_file

_LISTED, _PICTURED = 500, 300
_BIN_DEGREES, _LARGEST_DEGREES = 5, 60
_DOUBTFUL = 0.8


@dataclass
class Tally:
    """What the report shows, gathered in one pass over the clips."""

    done: int = 0
    failed: int = 0
    frames: int = 0
    doubtful: int = 0
    noticed: int = 0
    causes: Counter[str] = field(default_factory=Counter)
    failures: list[tuple[Entry, Outcome]] = field(default_factory=list)
    notices: list[tuple[Entry, Outcome]] = field(default_factory=list)
    angles: tuple[Counter[int], ...] = field(
        default_factory=lambda: (Counter(), Counter(), Counter())
    )
    least_trusted: list[tuple[Entry, Outcome]] = field(default_factory=list)

    def count(self, entry: Entry, outcome: Outcome) -> bool:
        """Count one clip, and say whether it succeeded."""
        if outcome.cause:
            self.failed += 1
            self.causes[outcome.cause] += 1
            if self.failed <= _LISTED:
                self.failures.append((entry, outcome))
            return False
        self.done += 1
        self.frames += outcome.frames
        self.doubtful += outcome.confidence < _DOUBTFUL
        self.noticed += bool(outcome.notice)
        if outcome.notice and self.noticed <= _LISTED:
            self.notices.append((entry, outcome))
        for bins, angle in zip(self.angles, outcome.angles, strict=True):
            clamped = min(max(angle, -_LARGEST_DEGREES), _LARGEST_DEGREES)
            bins[_BIN_DEGREES * round(clamped / _BIN_DEGREES)] += 1
        return True


def write_report(
    path: Path,
    title: str,
    clips: Iterable[tuple[Entry, Outcome]],
    thumbnail: Callable[[str], bytes],
) -> Tally:
    """Write the page. `thumbnail` gives the JPEG of a source."""
    tally = Tally()
    succeeded = (clip for clip in clips if tally.count(*clip))
    tally.least_trusted = heapq.nsmallest(
        _PICTURED, succeeded, lambda c: (c[1].confidence, -c[1].turn)
    )
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("enface.corpus", "."), autoescape=True, trim_blocks=True
    )
    page = templates.get_template("report.html").render(
        title=title,
        tally=tally,
        doubtful_below=_DOUBTFUL,
        bins=range(-_LARGEST_DEGREES, _LARGEST_DEGREES + 1, _BIN_DEGREES),
        thumbnail=lambda source: base64.b64encode(thumbnail(source)).decode(),
    )
    with staged_file(path) as partial:
        partial.write_text(page, encoding="utf-8", errors="backslashreplace")
    return tally
