"""The lens that a picture was taken with."""

from enface.core.errors import UsageError

MIN_FOV_DEGREES = 1
MAX_FOV_DEGREES = 150


def checked_fov(fov: float | None) -> float | None:
    """The option `fov`: the angle between the picture's left and right edges, in degrees."""
    if fov is not None and not MIN_FOV_DEGREES <= fov <= MAX_FOV_DEGREES:
        raise UsageError(
            f"`fov` must be between {MIN_FOV_DEGREES} and {MAX_FOV_DEGREES} degrees, not {fov:g}"
        )
    return fov
