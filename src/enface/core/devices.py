"""Where torch and Whisper run."""

from typing import TYPE_CHECKING

from enface.core.errors import UsageError

if TYPE_CHECKING:
    import torch


def choose_device(name: str = "auto") -> "torch.device":
    """The device called `name`; "auto" is a CUDA GPU if there is one, else the CPU."""
    import torch

    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        trial = torch.zeros(1, device=name)
        trial.item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise UsageError(f"`device={name!r}` is not available; try cpu") from error
    return trial.device
