"""auto_avsr's visual checkpoints, in our network."""

import base64
import re
from collections.abc import Iterator, Mapping

import torch
from torch import Tensor

from enface.core.errors import InputError
from enface.core.files import PathLike
from enface.lipreading.checkpoints import converted, trunk_names
from enface.lipreading.open.network import OpenReader
from enface.text.tokenizer import Units

_ATTENTION = {"query": "linear_q", "key": "linear_k", "value": "linear_v", "out": "linear_out"}
_CONVOLUTION = {
    "gate": "pointwise_cov1",
    "over_time": "depthwise_conv",
    "batch_norm": "norm",
    "out": "pointwise_cov2",
}


def load_open(path: PathLike, state: Mapping[str, Tensor], units: Units) -> OpenReader:
    """The model with the weights of the checkpoint at `path`. Its sizes are read from them."""
    try:
        classes, width = state["ctc.ctc_lo.weight"].shape
        if classes != len(units.names) + 2:
            raise InputError(
                f"{path}: has {classes - 2} units, but `tokenizer` has "
                f"{len(units.names)}; give the one that it was trained with"
            )
        first = "encoder.encoders.0"
        with torch.device("meta"):
            model = OpenReader(
                units=units.names,
                width=width,
                heads=len(state[f"{first}.self_attn.pos_bias_u"]),
                hidden=len(state[f"{first}.feed_forward.w_1.bias"]),
                kernel=state[f"{first}.conv_module.depthwise_conv.weight"].shape[-1],
                blocks=_count(state, "encoder.encoders"),
                decoder_blocks=_count(state, "decoder.decoders"),
            )
        model.load_state_dict(converted(state, model, dict(_names(model))), assign=True)
    except (AttributeError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{path}: is not a whole visual checkpoint of auto_avsr") from error
    model.notes["tokenizer"] = base64.b64encode(units.pieces.serialized_model_proto()).decode()
    return model.eval()


def _count(state: Mapping[str, Tensor], blocks: str) -> int:
    return len({found[1] for name in state if (found := re.match(rf"{blocks}\.(\d+)", name))})


def _names(model: OpenReader) -> Iterator[tuple[str, str]]:
    """Each of our modules or lone parameters, with its published name."""
    yield from trunk_names("frontend.")
    yield from {
        "widen": "proj_encoder",
        "norm": "encoder.after_norm",
        "frame_head": "ctc.ctc_lo",
    }.items()
    for k in range(len(model.blocks)):
        ours, theirs = f"blocks.{k}", f"encoder.encoders.{k}"
        yield from _feed_forward(
            f"{ours}.before", f"{theirs}.norm_ff_macaron", f"{theirs}.feed_forward_macaron"
        )
        yield from _feed_forward(f"{ours}.after", f"{theirs}.norm_ff", f"{theirs}.feed_forward")
        yield from _attention(f"{ours}.attend", f"{theirs}.norm_mha", f"{theirs}.self_attn")
        yield f"{ours}.attend.distance", f"{theirs}.self_attn.linear_pos"
        yield f"{ours}.attend.content_bias", f"{theirs}.self_attn.pos_bias_u"
        yield f"{ours}.attend.distance_bias", f"{theirs}.self_attn.pos_bias_v"
        yield f"{ours}.convolve.norm", f"{theirs}.norm_conv"
        for own, published in _CONVOLUTION.items():
            yield f"{ours}.convolve.{own}", f"{theirs}.conv_module.{published}"
        yield f"{ours}.norm", f"{theirs}.norm_final"
    for k in range(len(model.decoder.blocks)):
        ours, theirs = f"decoder.blocks.{k}", f"decoder.decoders.{k}"
        yield from _attention(f"{ours}.look_back", f"{theirs}.norm1", f"{theirs}.self_attn")
        yield from _attention(f"{ours}.look_at_lips", f"{theirs}.norm2", f"{theirs}.src_attn")
        yield from _feed_forward(f"{ours}.after", f"{theirs}.norm3", f"{theirs}.feed_forward")
    yield "decoder.embedding", "decoder.embed.0.weight"
    yield "decoder.norm", "decoder.after_norm"
    yield "decoder.out", "decoder.output_layer"


def _feed_forward(ours: str, norm: str, layers: str) -> list[tuple[str, str]]:
    return [(f"{ours}.0", norm), (f"{ours}.1", f"{layers}.w_1"), (f"{ours}.3", f"{layers}.w_2")]


def _attention(ours: str, norm: str, layers: str) -> Iterator[tuple[str, str]]:
    yield f"{ours}.norm", norm
    yield from ((f"{ours}.{own}", f"{layers}.{name}") for own, name in _ATTENTION.items())
