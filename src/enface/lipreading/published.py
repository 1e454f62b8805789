"""The LRW checkpoints of Ma, Martinez and others (ResNet-18 and MS-TCN), in our full network."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from enface.core.errors import InputError
from enface.core.files import PathLike, existing_file
from enface.core.tables import read_text
from enface.face.render.settings import RECIPE_CENTRING
from enface.lipreading.checkpoints import converted, normalized_names, trunk_names
from enface.lipreading.layers import TEMPORAL_KERNELS
from enface.lipreading.network import DESIGNS, LipReader
from enface.text.words import WORD_WINDOW

logger = logging.getLogger(__name__)


def read_labels(path: PathLike) -> list[str]:
    """The words of a file that has one a line."""
    return read_text(existing_file(path)).lower().split()


def load_published(
    path: PathLike, state: Mapping[str, Tensor], words: Sequence[str] | None = None
) -> LipReader:
    """The model in the checkpoint at `path`. Without `words`, classes are numbered."""
    try:
        classes = len(state["tcn.tcn_output.bias"])
        if words is not None and len(words) != classes:
            raise InputError(f"{path}: has {classes} classes, but `labels` has {len(words)} words")
        design: dict[str, Any] = DESIGNS["full"] | {"activation": _activation(path, state)}
        model = LipReader(
            **design,
            window=WORD_WINDOW,
            words=words or [str(number) for number in range(classes)],
            method="similarity",
        )
        model.views = replace(model.views, centring=RECIPE_CENTRING)
        model.load_state_dict(converted(state, model, dict(_module_names(model))))
    except (AttributeError, KeyError, TypeError, RuntimeError) as error:
        raise InputError(
            f"{path}: is not a video checkpoint with ResNet-18 and MS-TCN, such as "
            "lrw_resnet18_mstcn_video.pth"
        ) from error
    return model.eval()


def _activation(path: PathLike, state: Mapping[str, Tensor]) -> str:
    """Find out which activation function a checkpoint was trained with.

    PReLU has weights, but ReLU and Swish have none. A batch normalization's output is roughly
    Gaussian, so the mean after either activation can be predicted. The next normalization has
    recorded the true mean, after a convolution, and the better prediction wins.
    """
    if "frontend3D.2.weight" in state:
        return "prelu"
    normal = torch.special.ndtri((torch.arange(200) + 0.5) / 200)
    misses, total = {"swish": 0.0, "relu": 0.0}, 0.0
    for block in ("trunk.layer1.0", "trunk.layer1.1", "trunk.layer2.0", "trunk.layer2.1"):
        before = (
            state[f"{block}.bn1.bias"][:, None] + state[f"{block}.bn1.weight"][:, None] * normal
        )
        filters, recorded = (
            state[f"{block}.conv2.weight"].float().sum(dim=(2, 3)),
            state[f"{block}.bn2.running_mean"],
        )
        total += float(recorded.square().sum())
        for name, activate in (("swish", functional.silu), ("relu", functional.relu)):
            misses[name] += float(
                (filters @ activate(before).mean(dim=1) - recorded).square().sum()
            )
    best, other = sorted(misses, key=misses.__getitem__)
    if misses[best] < min(misses[other], total) / 2:
        return best
    logger.warning(
        "%s: does not show whether it was trained with Swish or ReLU; taking Swish", path
    )
    return "swish"


def _module_names(model: LipReader) -> Iterator[tuple[str, str]]:
    """Each of our modules with its published name."""
    yield from trunk_names()
    for level in range(len(model.temporal)):
        ours, theirs = f"temporal.{level}", f"tcn.mb_ms_tcn.network.{level}"
        for half, name in enumerate(["first", "second"]):
            for k in range(len(TEMPORAL_KERNELS)):
                branch = f"{theirs}.cbcr{half}_{k}"
                filters = f"{ours}.{name}.filters.{k}"
                yield from normalized_names(filters, f"{branch}.conv", f"{branch}.batchnorm")
                yield f"{ours}.{name}.activations.{k}", f"{branch}.non_lin"
        yield f"{ours}.shortcut", f"{theirs}.downsample"
        yield f"{ours}.outer", f"{theirs}.relu_final"
    yield "word_head", "tcn.tcn_output"
