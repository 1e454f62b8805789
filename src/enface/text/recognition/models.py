"""Speech models from the Hugging Face hub, or from a folder. No pickle is ever opened."""

import hashlib
import logging
import re
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from enface.core.downloads import weights_folder
from enface.core.errors import SetupError
from enface.core.extras import require_extra
from enface.core.staging import scratch_folder

WAV2VEC = "facebook/wav2vec2-base-960h"
_REVISIONS = {
    WAV2VEC: "22aad52d435eb6dbaf354bdad9b0da84ce7d6156",
    "openai/whisper-tiny": "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
    "openai/whisper-base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "openai/whisper-small": "973afd24965f72e36ca33b3055d56a652f456b4d",
}
_WANTED_FILES = ["*.json", "merges.txt", "model.safetensors", "model-*-of-*.safetensors"]

logger = logging.getLogger(__name__)


def require_transcribe_extra(task: str) -> None:
    require_extra("transcribe", ("torch", "transformers", "ctranslate2"), task)


def kept_folder(name: str) -> Path:
    """Where `keep_copy` puts a model of the hub."""
    return weights_folder() / name.replace("/", "--")


def keep_copy(name: str) -> None:
    """Copy a model of the hub beside the other weights, so that one folder serves offline."""
    if not (target := kept_folder(name)).is_dir():
        source = model_folder(name)
        target.parent.mkdir(parents=True, exist_ok=True)
        with scratch_folder(target.parent) as scratch:
            shutil.copytree(source, scratch / "model", ignore=shutil.ignore_patterns("*.bin"))
            shutil.move(scratch / "model", target)


def model_folder(name: str) -> Path:
    """A folder as it is, or else that of a model on the hub, which is downloaded once.

    Only its safetensors are fetched, and transformers sees only the folder. So it never asks the
    hub to convert a model that has none.
    """
    for folder in (Path(name), kept_folder(name)):
        if folder.is_dir():
            return folder
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    disable_progress_bars()
    for is_local in (True, False):
        with suppress(Exception):  # the hub's errors have no common root
            folder = Path(
                snapshot_download(
                    name,
                    revision=_REVISIONS.get(name, "main"),
                    allow_patterns=_WANTED_FILES,
                    local_files_only=is_local,
                )
            )
            # Another program may have left only some of the files in the cache.
            if all(any(folder.glob(name)) for name in ("*.safetensors", "tokenizer_config.json")):
                return folder
    if name == WAV2VEC:
        cause = "is needed to align English, and cannot be fetched; check the network"
    else:
        cause = "cannot be fetched, or has no safetensors; check the name and the network"
    raise SetupError(f"{name}: {cause}, or run `enface models --fetch` on a machine that is online")


def pretrained(kind: str, name: str) -> Any:
    """A model or a processor, by the name of its class in transformers."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    options = (
        {"use_safetensors": True, "dtype": "float32"} if "For" in kind or "Model" in kind else {}
    )
    folder = model_folder(name)
    try:
        return getattr(transformers, kind).from_pretrained(folder, **options)
    except (OSError, ValueError, TypeError) as error:
        raise SetupError(
            f"{name}: this folder holds no such model, with its weights as safetensors"
        ) from error


def converted_whisper_path(name: str) -> Path:
    """Where a Whisper model is kept in CTranslate2's format. A folder of that format is itself."""
    if (Path(name) / "model.bin").is_file():
        return Path(name)
    files = sorted(Path(name).iterdir()) if Path(name).is_dir() else []
    states = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    digest = hashlib.sha256(repr((name, _REVISIONS.get(name), states)).encode()).hexdigest()
    return weights_folder() / f"{re.sub(r'[^A-Za-z0-9.]+', '-', Path(name).name)}-{digest[:8]}"


def converted_whisper(name: str) -> Path:
    """That folder, made first if it is not there. Of many processes, only one converts."""
    target = converted_whisper_path(name)
    if not target.is_dir():
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(target.parent / ".lock"):
            if not target.is_dir():
                with scratch_folder(target.parent) as scratch:
                    _convert(name, scratch / "model")
                    shutil.move(scratch / "model", target)
                logger.info("converted %s to 8 bits, into %s", name, target)
    return target


def _convert(name: str, target: Path) -> None:
    from ctranslate2.converters import TransformersConverter

    model = pretrained("WhisperForConditionalGeneration", name)
    tokenizer = pretrained("WhisperTokenizer", name)
    if not hasattr(model.generation_config, "no_timestamps_token_id"):
        raise SetupError(f"{name}: lacks Whisper's generation_config.json")
    converter = TransformersConverter(str(model_folder(name)))
    converter.load_model = lambda *_, **__: model
    converter.convert(str(target), quantization="int8")
    tokenizer.backend_tokenizer.save(str(target / "tokenizer.json"))
