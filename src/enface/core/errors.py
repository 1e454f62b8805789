"""The exceptions that enface raises on purpose. Each message is one line, fit to show a user.

Messages and notices name a parameter as Python does, in backticks: `fps`, or `face='all'`.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager

PARAMETER = re.compile(r"`([a-z_0-9]+)(?:=([^`]+))?`")
"""Finds those mentions. Its groups are the name, and the value if there is one."""


class EnfaceError(Exception):
    """The root of all of them."""

    @property
    def parameters(self) -> list[str]:
        """The names of the parameters that the message blames or suggests, in its order."""
        return [mention[1] for mention in PARAMETER.finditer(str(self))]


class InputError(EnfaceError):
    """A file or array cannot be used, or a result cannot be written."""


class NoFaceError(InputError):
    """The picture is readable, but the wanted face is not in it."""


class UsageError(EnfaceError, ValueError):
    """An option has a value that makes no sense, whatever the input."""


class SetupError(EnfaceError):
    """Something must be installed or fetched first."""


@contextmanager
def naming(name: object) -> Iterator[None]:
    """Put an input's name in front of each `InputError` of the block that lacks it."""
    try:
        yield
    except InputError as error:
        if str(error).startswith(f"{name}:"):
            raise
        raise type(error)(f"{name}: {error}") from error
