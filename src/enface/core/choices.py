"""Options whose value is a name or a list. All of them are read, and refused, in one way."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import TypeVar

from enface.core.errors import UsageError

Name = TypeVar("Name", bound=str)
Number = TypeVar("Number", int, float)


def parse_name(name: str, known: Collection[Name], *, parameter: str) -> Name:
    """Check a name, in any letter case and with `_` for `-`, and give its usual form."""
    usual = str(name).strip().lower().replace("_", "-")
    for candidate in known:
        if candidate == usual:
            return candidate
    raise UsageError(f"`{parameter}` must be one of {', '.join(known)}, not {name!r}")


def split_list(values: str | float | Sequence[object]) -> list[str]:
    """The items of a text with commas, of a list of such texts, or of one number."""
    texts = [str(values)] if isinstance(values, str | float | int) else map(str, values)
    return [item.strip() for text in texts for item in text.split(",") if item.strip()]


def split_files(values: str | Sequence[object]) -> list[str]:
    """`split_list` where items may be files, whose names may hold commas."""
    texts = [values] if isinstance(values, str) else map(str, values)
    return [item for t in texts for item in ([t] if Path(t).is_file() else split_list(t))]


def parse_names(
    names: str | Sequence[str], known: Collection[Name], *, parameter: str
) -> list[Name]:
    """Check a list of one or more names, and give them in the order of `known`."""
    given = " ".join(split_list(names)).split() or [""]
    wanted = {parse_name(name, known, parameter=parameter) for name in given}
    return [name for name in known if name in wanted]


def parse_numbers(
    values: str | float | Sequence[object], kind: Callable[[str], Number], *, parameter: str
) -> list[Number]:
    """Check a list of one or more numbers."""
    items = split_list(values)
    try:
        return [kind(item) for item in items or [""]]
    except ValueError:
        numbers = "whole numbers" if kind is int else "numbers"
        raise UsageError(
            f"`{parameter}` takes {numbers} with commas between them, not {','.join(items)!r}"
        ) from None
