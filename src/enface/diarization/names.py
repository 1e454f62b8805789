"""The names that a user gives to speakers."""

import logging
import re
from collections.abc import Mapping, Sequence

from enface.core.choices import split_list
from enface.core.errors import UsageError
from enface.text.words import tidy
from enface.timeline.speakers import Speaker

Names = str | Sequence[str] | Mapping[int, str] | Mapping[str, str]
_MAX_CHARACTERS = 24  # so that a line of subtitles has room for words too

logger = logging.getLogger(__name__)


def parse_names(names: Names | None) -> dict[str, str]:
    """By `face 1`, `voice 1` and so on. A bare number is a face's."""
    if isinstance(names, Mapping):
        items = [f"{who}={name}" for who, name in names.items()]
    else:
        items = list(split_list(names or ()))
    parsed = {}
    for item in items:
        who, _, name = item.partition("=")
        speaker = re.fullmatch(r"(face|voice)?[\s_-]*0*([1-9]\d*)", who.strip().lower())
        if not speaker or not 0 < len(tidy(name)) <= _MAX_CHARACTERS:
            raise UsageError(
                f"`names` must be like 1=Ana,2=Ben,voice1=Host, with names of at most "
                f"{_MAX_CHARACTERS} letters, not {item}"
            )
        parsed[f"{speaker[1] or 'face'} {speaker[2]}"] = tidy(name)
    return parsed


def given_names(
    names: Mapping[str, str], speakers: Sequence[Speaker], video: str
) -> dict[str, str]:
    """By each speaker's own name, for those who were given one. Any of their faces will do."""
    aliases = {own.name: [own.name, *(f"face {face}" for face in own.faces)] for own in speakers}
    for who in sorted(names.keys() - {alias for own in aliases.values() for alias in own}):
        logger.warning("%s: %s is not heard, so the name %s is not used", video, who, names[who])
    return {
        own: names[alias] for own, some in aliases.items() for alias in some[::-1] if alias in names
    }
