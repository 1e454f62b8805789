"""How a message names an option: as a Python parameter, or as the command line spells it."""

_FLAGS = {
    "output": "-o",
    "lam": "--lambda",
    **{f"{name}s": f"--{name}" for name in ("model", "method", "snr", "solver", "scale", "blur")},
    "noise_levels": "--noise-level",
}
_on_command_line = False


def use_command_line_spelling() -> None:
    """From now on, messages in this process name flags."""
    global _on_command_line
    _on_command_line = True


def is_on_command_line() -> bool:
    """Whether messages name flags."""
    return _on_command_line


def option(parameter: str, value: object = None) -> str:
    """Such as `face_model` or `overwrite=True`, or else --face-model or --overwrite."""
    if not _on_command_line:
        return f"`{parameter}`" if value is None else f"`{parameter}={value!r}`"
    flag = _FLAGS.get(parameter, f"--{parameter.replace('_', '-')}")
    return flag if value is None or value is True else f"{flag} {value}"
