"""The check for the optional packages. This module itself needs none of them."""

from importlib.util import find_spec

from enface.core.errors import SetupError


def require_speech_extra(job: str) -> None:
    """Say how to install torch and its companions if `job`, such as "lip reading", lacks them."""
    if missing := [name for name in ("torch", "pystoi") if not find_spec(name)]:
        raise SetupError(
            f"{job} needs {', '.join(missing)}; in your clone of enface, "
            'run: pip install ".[speech]"'
        )
