"""Cutting the attention mesh in two, around the custom operators that LiteRT lacks."""

import copy
import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from enface.core.arrays import Ints
from enface.core.errors import InputError
from enface.core.storage import read_npz, save_arrays
from enface.face.landmarks import weights

# Tensor and operator numbers hold for the one file that the hash admits.
_TRUNK = ([0], [186, 35, 710])  # image -> mesh, features, presence
_HEADS = ([199, 200, 201], [684, 687, 693])  # patches -> lips, left eye, right eye
_REGION_OPERATORS = (192, 193, 194)
_REGIONS = ("lips", "left_eye", "right_eye")
_KEPT_CUT = "attention-mesh-cut-1.npz"  # another way of cutting needs another name
_cutting = threading.Lock()


@dataclass(frozen=True)
class CutMesh:
    """Both graphs; for each head, the mesh points that it refines and the two that level them."""

    trunk: bytes
    heads: bytes
    regions: tuple[Ints, ...]
    levellers: Ints


def cut_mesh() -> CutMesh:
    """The trunk and the heads as graphs of their own. The irises are of no use here."""
    with _cutting:
        return _cut_once()


@cache
def _cut_once() -> CutMesh:
    """Cutting takes a tenth of a second, so the result is kept beside the weights if it can be."""
    path = weights.weights_folder() / _KEPT_CUT
    with suppress(InputError):
        return _from_arrays(read_npz(path, expected="the cut graphs"))
    arrays = _cut()
    with suppress(OSError, InputError):
        save_arrays(path, arrays, kind="cut graphs", version=1)
    return _from_arrays(arrays)


def _from_arrays(arrays: Mapping[str, Ints]) -> CutMesh:
    regions = tuple(arrays[name] for name in _REGIONS)
    return CutMesh(
        arrays["trunk"].tobytes(), arrays["heads"].tobytes(), regions, arrays["levellers"]
    )


def _cut() -> dict[str, Ints]:
    from ai_edge_litert import schema_py_generated as schema
    from flatbuffers import flexbuffers

    model = schema.ModelT.InitFromPackedBuf(weights.load_weights(weights.MESH), 0)
    operators = model.subgraphs[0].operators
    options = [flexbuffers.Loads(operators[k].customOptions.tobytes()) for k in _REGION_OPERATORS]
    return {
        "trunk": np.frombuffer(_stage(model, *_TRUNK), np.uint8),
        "heads": np.frombuffer(_stage(model, *_HEADS), np.uint8),
        "levellers": np.array([[o["left_rotation_idx"], o["right_rotation_idx"]] for o in options]),
        **{name: np.array(o["subset_idxs"]) for name, o in zip(_REGIONS, options, strict=True)},
    }


def _stage(model: Any, inputs: list[int], outputs: list[int]) -> bytes:
    """Pack the part of the graph between some tensors, and nothing else."""
    import flatbuffers
    from ai_edge_litert import schema_py_generated as schema

    whole = model.subgraphs[0]
    needed = set(outputs)
    operators: list[Any] = []
    for operator in reversed(whole.operators):
        if (needed - set(inputs)).intersection(operator.outputs):
            operators.insert(0, copy.copy(operator))
            needed.update(operator.inputs)
    tensors = sorted(needed - {-1})
    new_number = {old: new for new, old in enumerate(tensors)} | {-1: -1}
    codes = sorted({operator.opcodeIndex for operator in operators})
    for operator in operators:
        operator.opcodeIndex = codes.index(operator.opcodeIndex)
        operator.inputs = [new_number[tensor] for tensor in operator.inputs]
        operator.outputs = [new_number[tensor] for tensor in operator.outputs]

    graph = schema.SubGraphT()
    graph.operators = operators
    graph.tensors = [copy.copy(whole.tensors[tensor]) for tensor in tensors]
    graph.inputs = [new_number[tensor] for tensor in inputs]
    graph.outputs = [new_number[tensor] for tensor in outputs]
    stage = schema.ModelT()
    stage.version, stage.subgraphs = model.version, [graph]
    stage.operatorCodes = [model.operatorCodes[code] for code in codes]
    stage.buffers = [schema.BufferT()]
    for tensor in graph.tensors:
        buffer = model.buffers[tensor.buffer]
        tensor.buffer = 0 if buffer.data is None else len(stage.buffers)
        if buffer.data is not None:
            stage.buffers.append(buffer)

    builder = flatbuffers.Builder(2**21)
    builder.Finish(stage.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())
