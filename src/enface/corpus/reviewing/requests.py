"""Reading the values of a request, and refusing those that make no sense."""

import unicodedata
from typing import Any

from enface.text.words import tidy

MOST_LABEL_LETTERS = 20_000
MOST_NAME_LETTERS = 200
_MOST_PATH_LETTERS = 5000

Asked = dict[str, Any]
"""A request's query, or its JSON."""


class BadRequestError(Exception):
    """Its message is for the user."""


def text_of(asked: Asked, name: str, most: int = _MOST_PATH_LETTERS, default: Any = None) -> str:
    """A value that must be text, exactly as it was sent."""
    value = asked.get(name, default)
    if not isinstance(value, str) or "Cs" in map(unicodedata.category, value) or "\0" in value:
        raise BadRequestError(f"The request has no text for {name}.")
    if len(value) > most:
        raise BadRequestError(f"That is too long: it may have {most:,} letters at most.")
    return value


def typed_text(asked: Asked, name: str, most: int) -> str:
    """What the user typed, as it will be read back from the table."""
    return tidy(text_of(asked, name, most))


def value_of(asked: Asked, name: str, *kinds: type) -> Any:
    """A value of exactly one of these types."""
    if type(value := asked.get(name)) not in kinds:
        raise BadRequestError(f"The request has no sensible {name}.")
    return value
