"""The check for torch and its companions. This module itself needs none of them."""

from enface.core.extras import require_extra


def require_speech_extra(job: str) -> None:
    require_extra("speech", ("torch", "pystoi"), job)
