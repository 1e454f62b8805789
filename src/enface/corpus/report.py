"""report.html: what failed, how the heads are turned, and which crops to look at first.

It has no scripts, and loads only the clips that one plays.
Its lists are capped, so it stays small for any corpus.
"""

import base64
import os
from collections.abc import Callable
from urllib.parse import quote

import jinja2

from enface.corpus.clips import DOUBTFUL_CONFIDENCE
from enface.corpus.summary import BIN_DEGREES, LARGEST_DEGREES, Summary

REPORT = "report.html"


def report_page(title: str, summary: Summary, thumbnail: Callable[[str, str], bytes]) -> str:
    """The page. `thumbnail` gives the JPEG of a source and the name of its part."""
    return render(
        "report.html",
        title=title,
        summary=summary,
        doubtful_below=DOUBTFUL_CONFIDENCE,
        link=lambda path: quote(os.fsencode(path)),
        thumbnail=lambda source, part: base64.b64encode(thumbnail(source, part)).decode(),
    )


def render(template: str, **values: object) -> str:
    """One of the templates in `pages/`, with all values escaped."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("enface.corpus", "pages"), autoescape=True, trim_blocks=True
    )
    bins = range(-LARGEST_DEGREES, LARGEST_DEGREES + 1, BIN_DEGREES)
    page = templates.get_template(template).render(bins=bins, **values)
    return page.encode("utf-8", "backslashreplace").decode()  # for file names that are not UTF-8
