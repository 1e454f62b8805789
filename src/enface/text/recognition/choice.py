"""Which Whisper model to run, and how."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from enface.core.devices import choose_device
from enface.core.errors import SetupError
from enface.core.files import PathLike
from enface.text.languages import Language
from enface.text.recognition.models import require_transcribe_extra

DEFAULT_WHISPER = "small"
_SIZES = re.compile(r"(tiny|base|small|medium)(\.en)?|large(-v\d)?(-turbo)?")


@dataclass(frozen=True)
class WhisperChoice:
    """A model's `name` on the hub or its folder, and the code of a `language` if it is known."""

    name: str
    language: str | None
    device: str = "auto"

    @classmethod
    def of(cls, model: PathLike, language: str | None, device: str = "auto") -> Self:
        """Check that Whisper can run. `model` may be a size, and `language` a name."""
        require_transcribe_extra("transcribing")
        name = str(Path(model).resolve()) if Path(model).is_dir() else str(model)
        name = f"openai/whisper-{name.lower()}" if _SIZES.fullmatch(name.lower()) else name
        if (Path(name).is_absolute() or name.startswith(".")) and not Path(name).is_dir():
            raise SetupError(f"{name}: no such folder")
        if device not in ("auto", "cpu"):
            choose_device(device)
        return cls(name, language and Language.of(language).code, device)

    @property
    def label(self) -> str:
        """How a manifest names it: without the folders above it."""
        return f"model: {Path(self.name).name if Path(self.name).is_absolute() else self.name}"
