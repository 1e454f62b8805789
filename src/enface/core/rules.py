"""Declaring a stage's tuned values, so that `scripts/tune.py` can vary them and switch them off."""

from dataclasses import field
from typing import TypeVar

Value = TypeVar("Value")

ALWAYS = (-2e9, -1e9)
NEVER = (1e9, 2e9)
"""Bounds for `ramp` under which any value gives 1, and 0."""


def switchable(value: Value, *, off: Value) -> Value:
    """A field of a dataclass of rules. At the value `off`, its rule does nothing."""
    return field(default=value, metadata={"off": off})
