"""Speech models from the model hub, or from a folder."""

from pathlib import Path
from typing import Any

from enface.core.errors import SetupError
from enface.core.extras import require_extra

WAV2VEC = "facebook/wav2vec2-base-960h"
_REVISIONS = {WAV2VEC: "22aad52d435eb6dbaf354bdad9b0da84ce7d6156"}


def require_transformers(task: str) -> None:
    require_extra("transcribe", ("torch", "transformers"), task)


def pretrained(kind: str, name: str) -> Any:
    """A model or a processor, by the name of its class in transformers. No pickle is opened."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    options = {} if kind.endswith("Processor") else {"use_safetensors": True, "dtype": "float32"}
    try:
        return getattr(transformers, kind).from_pretrained(
            name, revision=_REVISIONS.get(name, "main"), **options
        )
    except (OSError, ValueError, TypeError) as error:
        if Path(name).is_dir():
            cause = "this folder holds no such model, with its weights as safetensors"
        else:
            cause = "cannot be fetched; check the name and the network, or give a model's folder"
        raise SetupError(f"{name}: {cause}") from error


def faster_precision() -> Any:
    """A context in which torch works in bfloat16, on a processor where that is faster."""
    import torch

    is_faster = getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()  # no public test
    return torch.autocast("cpu", torch.bfloat16, enabled=is_faster)
