"""report.html: what failed, how the heads are turned, and which crops to look at first.

It has no scripts, and loads only the clips that one plays.
Its lists are capped, so it stays small for any corpus.
"""

import base64
import os
import re
from functools import cache
from urllib.parse import quote

import jinja2

from enface.core.errors import PARAMETER
from enface.corpus.causes import Cause
from enface.corpus.clips import DOUBTFUL_CONFIDENCE, printable
from enface.corpus.deciding import Decider
from enface.corpus.publishing.data_sheet import made_with, split_sheets
from enface.corpus.publishing.summary import Summary
from enface.corpus.publishing.tallies import BIN_DEGREES, LARGEST_DEGREES, UNWRITTEN_TRUST
from enface.corpus.store.facts import Store

REPORT = "report.html"
_PICTURED_CLIPS = 300


def report_page(store: Store, decider: Decider, summary: Summary) -> str:
    """The index must be that of this decider."""
    least_trusted = store.facts_where(
        f"trust < {UNWRITTEN_TRUST} ORDER BY trust, position LIMIT {_PICTURED_CLIPS}",
        joined="JOIN decisions ON decisions.clip = clips.id",
    )
    pictured = []
    for facts in least_trusted:
        clip, decision = facts.clip, decider(facts)
        own = store.attachment(facts.source, clip.name)  # if it is one of several
        pictured.append(
            {
                "title": decision.name if own else printable(facts.source),
                "thumbnail": base64.b64encode(own or store.attachment(facts.source)).decode(),
                "clip": clip,
                "label": decision.label,
                "cause": decision.code and Cause(decision.code).words,
                "playable": quote(os.fsencode(clip.playable)),
            }
        )
    return render(
        "report.html",
        title=store.options.title,
        summary=summary,
        causes=_commonest_failures(store) if summary.failed else [],
        pictured=pictured,
        sheets=split_sheets(store),
        made_with=made_with(store),
        doubtful_below=DOUBTFUL_CONFIDENCE,
    )


def for_pages(message: str) -> str:
    """A message with the options of `enface prepare` in place of the parameters that it names."""

    def option(mention: re.Match[str]) -> str:
        name, value = mention.groups()
        flag = "-o" if name == "output" else f"--{name.replace('_', '-')}"
        return flag if value in (None, "True") else flag + " " + value.strip("'")

    return re.sub(r"`(enface \w+)`", r"\1", PARAMETER.sub(option, message))


def _commonest_failures(store: Store) -> list[tuple[str, int]]:
    query = """SELECT notice, count(*) FROM clips JOIN recordings USING (source)
        WHERE failure != '' AND is_present GROUP BY notice ORDER BY 2 DESC, 1 LIMIT 5"""
    return store.database.execute(query).fetchall()


def render(template: str, **values: object) -> str:
    """One of the templates in `pages/`, with all values escaped."""
    bins = range(-LARGEST_DEGREES, LARGEST_DEGREES + 1, BIN_DEGREES)
    return _templates().get_template(template).render(bins=bins, **values)


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("enface.corpus", "pages"), autoescape=True, trim_blocks=True
    )
    templates.filters["for_pages"] = for_pages
    return templates
