"""The exceptions that enface raises on purpose. Each message is one line, fit to show a user."""


class EnfaceError(Exception):
    """The root of all of them."""


class InputError(EnfaceError):
    """A file or array cannot be used, or a result cannot be written."""


class NoFaceError(InputError):
    """The picture is readable, but the wanted face is not in it."""


class UsageError(EnfaceError, ValueError):
    """An option has a value that makes no sense, whatever the input."""


class SetupError(EnfaceError):
    """Something must be installed or fetched first."""
