"""The check for optional packages."""

from importlib.util import find_spec

from enface.core.errors import SetupError


def require_extra(extra: str, packages: tuple[str, ...], job: str) -> None:
    """Say how to install an extra if `job`, such as "lip reading", lacks one of its packages."""
    if missing := [name for name in packages if not find_spec(name)]:
        raise SetupError(
            f"{job} needs {', '.join(missing)}; in your clone of enface, "
            f'run: pip install ".[{extra}]"'
        )
