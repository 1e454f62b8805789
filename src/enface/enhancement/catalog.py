"""The enhancers that ship, by name, and those in users' files."""

from pathlib import Path
from typing import Literal, get_args

from enface.core.devices import choose_device
from enface.core.errors import UsageError
from enface.core.files import PathLike
from enface.enhancement.enhancer import Enhancer
from enface.learning.extra import require_speech_extra

ModelName = Literal["mask", "a-vae", "av-cvae", "res-av-cvae"]
MODELS: tuple[ModelName, ...] = get_args(ModelName)

_WEIGHTS = Path(__file__).parents[1] / "weights"
_LEARNER = _WEIGHTS / "enhance-learner.safetensors"


def model_file(model: PathLike) -> Path:
    """The file of a shipped model's name, or else the path that was given."""
    if (name := str(model).lower()) in MODELS:
        return _WEIGHTS / f"enhance-{name}.safetensors"
    if not Path(model).suffix and not Path(model).exists():
        raise UsageError(f"`model` must be {', '.join(MODELS)} or a file, not {str(model)!r}")
    return Path(model)


def load_enhancer(
    model: PathLike = "mask", *, only_seen: bool = False, device: str = "auto"
) -> Enhancer:
    """Open a shipped model, or a file of `enface train enhance`. It must allow `only_seen`."""
    path = model_file(model)
    require_speech_extra("speech enhancement")
    from enface.enhancement.mask.enhancer import MaskEnhancer
    from enface.enhancement.mask.network import MaskNetwork
    from enface.enhancement.vae.enhancer import VaeEnhancer
    from enface.enhancement.vae.network import SpeechVae
    from enface.learning.store import load_model

    network = load_model(path, MaskNetwork, SpeechVae)
    if isinstance(network, MaskNetwork):
        return MaskEnhancer(
            network.to(choose_device(device)), _LEARNER if path == model_file("mask") else path
        )
    if only_seen:
        raise UsageError("`only_seen=True` needs the mask model: a VAE cannot tell who is talking")
    assert isinstance(network, SpeechVae)
    return VaeEnhancer(network, name=str(path))
