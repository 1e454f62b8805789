"""Reading our versioned safetensors files, which needs no torch. `learning.store` writes them."""

import json
from typing import Any

import numpy as np
import safetensors
from numpy.typing import NDArray

from enface.core.errors import InputError
from enface.core.files import PathLike, existing_file

FORMAT_VERSION = 2
FACE_MODEL_PREFIX = "face_model/"


def load_safetensors(
    path: PathLike, *, kind: str
) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
    """A file's arrays and facts. A damaged file, another kind or a newer version is refused."""
    path = existing_file(path)
    try:
        with safetensors.safe_open(path, framework="numpy") as file:
            facts = json.loads((file.metadata() or {})["enface"])
            found_kind, version = facts["format"], int(facts["format_version"])
            arrays = {name: np.array(file.get_tensor(name)) for name in file.keys()}  # noqa: SIM118
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: is damaged, or is not an enface {kind}") from error
    if found_kind != f"enface {kind}":
        raise InputError(f"{path}: is an {found_kind}, not an enface {kind}")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path}: this {kind} has format version {version}, and this enface reads up to "
            f"{FORMAT_VERSION}; upgrade enface"
        )
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise InputError(f"{path}: this {kind} is damaged: it holds numbers that are not finite")
    return arrays, facts
