"""Spelling the parameters that the library's messages name as the command line's flags."""

import re
import sys

from enface.core.errors import PARAMETER

_IRREGULAR = {
    "output": "-o",
    "lam": "--lambda",
    **{f"{name}s": f"--{name}" for name in ("model", "method", "snr", "solver", "scale", "blur")},
    "noise_levels": "--noise-level",
}


def with_flags(message: str) -> str:
    """The message with --face-model for `face_model`, and --face all for `face='all'`."""

    def flag(mention: re.Match[str]) -> str:
        if any(mention[0] in argument for argument in sys.argv):  # part of a file's name
            return mention[0]
        name, value = mention.groups()
        spelled = _IRREGULAR.get(name, f"--{name.replace('_', '-')}")
        return spelled if value in (None, "True") else spelled + " " + value.strip("'")

    return PARAMETER.sub(flag, message)
