"""Other people's torch checkpoints: opening one safely, telling its kind, and renaming weights."""

import pickle
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal

import torch
from torch import Tensor, nn

from enface.core.errors import InputError
from enface.core.files import PathLike, existing_file

Kind = Literal["lrw", "auto-avsr"]
_TAKEN = "enface reads auto_avsr's vsr_*.pth files, and LRW video ones with ResNet-18 and MS-TCN"
# auto_avsr renamed these in 2025.
_RENAMED = {"encoder.frontend.": "frontend.", "encoder.embed.0.": "proj_encoder."}
# What a weight's name starts with, and the kind of model that has it.
_OTHER_KINDS = {
    "aux_encoder.": "an audio-visual model of auto_avsr",
    "frontend.trunk.conv1.": "an audio model of auto_avsr",
    "trunk.conv1.": "an LRW audio model",
    "trunk.0.": "an LRW model with ShuffleNet",
    "tcn.tcn_trunk.features.": "an LRW model with DC-TCN",
    "tcn.tcn_trunk.": "an LRW model with a single-scale TCN",
    "feature_extractor_video.": "an AV-HuBERT model",
    "encoder.w2v_model.": "an AV-HuBERT model",
}


def is_checkpoint(path: PathLike) -> bool:
    return Path(path).suffix.lower() in (".ckpt", ".pth", ".pt", ".tar")


def read_checkpoint(path: PathLike) -> tuple[Kind, dict[str, Tensor]]:
    """Its kind and its weights. No code in it runs, and any other kind is refused by name."""
    file = existing_file(path).open("rb")
    try:
        state = torch.load(file, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, ValueError, LookupError) as error:
        raise InputError(f"{path}: is damaged, or holds more than weights; {_TAKEN}") from error
    except (EOFError, OSError, RuntimeError) as error:
        raise InputError(f"{path}: is damaged or cut short; download it again") from error
    finally:
        file.close()
    state = state if isinstance(state, dict) else {}
    inner = (state.get(key) for key in ("model_state_dict", "state_dict", "model"))
    weights = {
        _current_name(str(name)): tensor
        for name, tensor in next((held for held in inner if isinstance(held, dict)), state).items()
    }
    for start, kind in _OTHER_KINDS.items():
        if any(name.startswith(start) for name in weights):
            raise InputError(f"{path}: is {kind}; {_TAKEN}")
    if "ctc.ctc_lo.weight" in weights:
        return "auto-avsr", weights
    if "tcn.tcn_output.bias" in weights:
        return "lrw", weights
    raise InputError(f"{path}: is a checkpoint of another kind; {_TAKEN}")


def _current_name(name: str) -> str:
    name = name.removeprefix("module.").removeprefix("model.")
    for old, new in _RENAMED.items():
        if name.startswith(old):
            return new + name.removeprefix(old)
    return name


def converted(
    state: Mapping[str, Tensor], model: nn.Module, names: Mapping[str, str]
) -> dict[str, Tensor]:
    """All of `state`, as the model has it. `names` gives the published name of each module."""
    unused, result = dict(state), {}
    for name, own in model.state_dict().items():
        module, _, part = name.rpartition(".")
        tensor = unused.pop(names.get(name) or f"{names[module]}.{part}")
        if tensor.ndim > own.ndim:
            # The stem has one input channel, and its frames take the channels' place.
            tensor = (tensor[:, 0] if tensor.ndim == 5 else tensor).movedim(1, -1).flatten(1)
        if part == "running_mean" and names[module].endswith(".batchnorm"):
            # A bias before a normalization only moves its mean.
            tensor = tensor - unused.pop(names[module].replace(".batchnorm", ".conv.bias"), 0)
        result[name] = tensor.to(own.dtype)
    if unused:
        raise KeyError(next(iter(unused)))
    return result


def normalized_names(ours: str, convolution: str, norm: str) -> Iterator[tuple[str, str]]:
    yield f"{ours}.convolution", convolution
    yield f"{ours}.norm", norm


def trunk_names(prefix: str = "") -> Iterator[tuple[str, str]]:
    """The modules of the stem and of ResNet-18, which both kinds share, and their names."""
    yield from normalized_names("stem.filter", f"{prefix}frontend3D.0", f"{prefix}frontend3D.1")
    yield "stem.activation", f"{prefix}frontend3D.2"
    for k in range(8):
        ours, theirs = f"trunk.{k}", f"{prefix}trunk.layer{k // 2 + 1}.{k % 2}"
        yield from normalized_names(f"{ours}.first", f"{theirs}.conv1", f"{theirs}.bn1")
        yield from normalized_names(f"{ours}.second", f"{theirs}.conv2", f"{theirs}.bn2")
        yield from normalized_names(
            f"{ours}.shortcut", f"{theirs}.downsample.0", f"{theirs}.downsample.1"
        )
        yield f"{ours}.inner", f"{theirs}.relu1"
        yield f"{ours}.outer", f"{theirs}.relu2"
