"""Versioned safetensors files: models that rebuild themselves, and checkpoints. Never pickled.

A model's matrices are stored in 16 bits, and a face model of its own as `face_model/...`. Version 1
has a `method` in place of `views`, and counts as fixed to the head.
"""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import safetensors
import safetensors.torch
import torch
from torch import Tensor, nn

from enface.core.errors import InputError
from enface.core.files import PathLike
from enface.core.staging import staged_file
from enface.core.tensor_files import FACE_MODEL_PREFIX, FORMAT_VERSION, load_safetensors
from enface.face.render.settings import ViewSettings
from enface.face.shape.model import FaceModel


class StoredModel(nn.Module):
    """A network that keeps its constructor's keywords, as JSON values, to be rebuilt from them.

    `views` says how the views that it was trained on were made, and so how to make its input.
    `notes` holds what else travels with the weights, such as how they were trained.
    """

    architecture: ClassVar[str]

    def __init__(self, **settings: Any) -> None:
        super().__init__()
        self.settings = settings
        self.views = ViewSettings()
        self.notes: dict[str, Any] = {}

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device


Model = TypeVar("Model", bound=StoredModel)


def save_tensors(
    path: PathLike, tensors: Mapping[str, Tensor], *, kind: str, facts: Mapping[str, Any]
) -> None:
    """Write tensors, with `facts` as JSON in the metadata entry `enface`."""
    header = {"format": f"enface {kind}", "format_version": FORMAT_VERSION, **facts}
    copies = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    with staged_file(Path(path)) as partial:
        partial.write_bytes(safetensors.torch.save(copies, {"enface": json.dumps(header)}))


def load_tensors(path: PathLike, *, kind: str) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """Read a file of `save_tensors`, refusing a damaged one, another kind or a newer version."""
    arrays, facts = load_safetensors(path, kind=kind)
    return {name: torch.from_numpy(array) for name, array in arrays.items()}, facts


def save_model(model: StoredModel, path: PathLike, *, half: bool = True) -> None:
    """Write a model; `half` stores its matrices and kernels in 16 bits."""
    tensors = {
        name: tensor.half() if half and tensor.is_floating_point() and tensor.ndim > 1 else tensor
        for name, tensor in model.state_dict().items()
    }
    if model.views.face_model is not None:
        arrays = model.views.face_model.arrays()
        tensors |= {FACE_MODEL_PREFIX + name: torch.tensor(array) for name, array in arrays.items()}
    facts = {
        "architecture": model.architecture,
        "settings": model.settings,
        "views": model.views.to_json(),
        "notes": model.notes,
    }
    save_tensors(path, tensors, kind="model", facts=facts)


def load_model(path: PathLike, *classes: type[Model]) -> Model:
    """Rebuild the model in a file, in evaluation mode, if it is of one of `classes`."""
    tensors, facts = load_tensors(path, kind="model")
    known = {cls.architecture: cls for cls in classes}
    found = str(facts.get("architecture"))
    if found not in known:
        raise InputError(f"{path}: holds a {found} model, and this needs {' or '.join(known)}")
    arrays = {
        name.removeprefix(FACE_MODEL_PREFIX): tensors.pop(name).numpy()
        for name in list(tensors)
        if name.startswith(FACE_MODEL_PREFIX)
    }
    face_model = FaceModel.from_arrays(arrays, name=str(path)) if arrays else None
    try:
        # A trial without memory, so that damaged settings cannot ask for a huge network.
        with torch.device("meta"):
            known[found](**facts["settings"]).load_state_dict(tensors, assign=True)
        model = known[found](**facts["settings"])
        model.load_state_dict(tensors)
        model.notes = dict(facts["notes"])
        if "views" in facts:
            model.views = ViewSettings.from_json(facts["views"], face_model)
        else:  # version 1 named the method only: a lip reader's in its settings
            views = replace(model.views, projection="orthographic")
            model.views = views.with_method(model.notes.get("method"))
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{path}: this model is damaged: weights and settings disagree") from error
    return model.eval()
