"""Where a video was downloaded from, by the .info.json file that yt-dlp writes beside it."""

import json
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from enface.text.words import tidy

_MOST_LETTERS = 2000


class Provenance(NamedTuple):
    """A video's `id` on its site, and its public `url`. Each is empty if it is not known."""

    id: str = ""
    url: str = ""


def provenance(video: Path) -> Provenance:
    """Nothing else is taken from the file, which also holds paths and cookies."""
    with suppress(OSError, ValueError, AttributeError, RecursionError):
        facts = json.loads(video.with_suffix(".info.json").read_bytes())
        name, url = (_plain(facts.get(key)) for key in ("id", "webpage_url"))
        return Provenance(name, url if url.startswith(("https://", "http://")) else "")
    return Provenance()


def _plain(value: object) -> str:
    text = tidy(str(value)) if isinstance(value, str | int) else ""
    return text if text.isprintable() and len(text) <= _MOST_LETTERS else ""
