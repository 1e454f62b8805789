"""The LRW checkpoints of Ma, Martinez and others (ResNet-18 and MS-TCN), in our full network."""

import pickle
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from enface.datasets.words import WORD_WINDOW
from enface.errors import InputError
from enface.files import PathLike, existing_file
from enface.lipreading.layers import TEMPORAL_KERNELS
from enface.lipreading.network import DESIGNS, LipReader
from enface.render.settings import RECIPE_CENTRING
from enface.spelling import option
from enface.tables import read_text


def is_checkpoint(path: PathLike) -> bool:
    return Path(path).suffix.lower() in (".pth", ".pt", ".tar")


def read_labels(path: PathLike) -> list[str]:
    """The words of a file that has one a line."""
    return read_text(existing_file(path)).lower().split()


def load_published(path: PathLike, words: Sequence[str] | None = None) -> LipReader:
    """Load a checkpoint whose classes are `words`; without them, the classes are numbered."""
    try:
        state = torch.load(existing_file(path), map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, ValueError, LookupError) as error:
        raise InputError(f"{path}: is damaged, or holds more than weights") from error
    try:
        state = state.get("model_state_dict", state)
        state = {name.removeprefix("module."): tensor for name, tensor in state.items()}
        classes = len(state["tcn.tcn_output.bias"])
        if words is not None and len(words) != classes:
            raise InputError(
                f"{path}: has {classes} classes, but {option('labels')} has {len(words)} words"
            )
        # The first release used PReLU, which has weights; the present one uses Swish.
        activation = "prelu" if "frontend3D.2.weight" in state else "swish"
        design: dict[str, Any] = DESIGNS["full"] | {"activation": activation}
        model = LipReader(
            **design,
            window=WORD_WINDOW,
            words=words or [str(number) for number in range(classes)],
            method="similarity",
        )
        model.views = replace(model.views, centring=RECIPE_CENTRING)
        model.load_state_dict(_converted(state, model))
    except (AttributeError, KeyError, TypeError, RuntimeError) as error:
        raise InputError(
            f"{path}: is not a video checkpoint with ResNet-18 and MS-TCN, such as "
            "lrw_resnet18_mstcn_video.pth"
        ) from error
    return model.eval()


def _converted(state: Mapping[str, Tensor], model: LipReader) -> dict[str, Tensor]:
    unused, modules = dict(state), dict(_module_names(model))
    result = {}
    for name in model.state_dict():
        module, _, part = name.rpartition(".")
        tensor = unused.pop(f"{modules[module]}.{part}")
        if tensor.ndim > 2:
            # The stem has one input channel, and its frames take the channels' place.
            tensor = (tensor[:, 0] if tensor.ndim == 5 else tensor).movedim(1, -1).flatten(1)
        if part == "running_mean":  # a bias before a normalization only moves its mean
            tensor = tensor - unused.pop(modules[module].replace(".batchnorm", ".conv.bias"), 0)
        result[name] = tensor
    if unused:
        raise KeyError(next(iter(unused)))
    return result


def _module_names(model: LipReader) -> Iterator[tuple[str, str]]:
    """Each of our modules with its published name."""

    def normalized(ours: str, convolution: str, norm: str) -> Iterator[tuple[str, str]]:
        yield f"{ours}.convolution", convolution
        yield f"{ours}.norm", norm

    yield from normalized("stem.filter", "frontend3D.0", "frontend3D.1")
    yield "stem.activation", "frontend3D.2"
    for k in range(len(model.trunk)):
        ours, theirs = f"trunk.{k}", f"trunk.layer{k // 2 + 1}.{k % 2}"
        yield from normalized(f"{ours}.first", f"{theirs}.conv1", f"{theirs}.bn1")
        yield from normalized(f"{ours}.second", f"{theirs}.conv2", f"{theirs}.bn2")
        yield from normalized(
            f"{ours}.shortcut", f"{theirs}.downsample.0", f"{theirs}.downsample.1"
        )
        yield f"{ours}.inner", f"{theirs}.relu1"
        yield f"{ours}.outer", f"{theirs}.relu2"
    for level in range(len(model.temporal)):
        ours, theirs = f"temporal.{level}", f"tcn.mb_ms_tcn.network.{level}"
        for half, name in enumerate(["first", "second"]):
            for k in range(len(TEMPORAL_KERNELS)):
                branch = f"{theirs}.cbcr{half}_{k}"
                filters = f"{ours}.{name}.filters.{k}"
                yield from normalized(filters, f"{branch}.conv", f"{branch}.batchnorm")
                yield f"{ours}.{name}.activations.{k}", f"{branch}.non_lin"
        yield f"{ours}.shortcut", f"{theirs}.downsample"
        yield f"{ours}.outer", f"{theirs}.relu_final"
    yield "word_head", "tcn.tcn_output"
