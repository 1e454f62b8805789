"""Other people's weights: where they are kept, and fetching them once from their makers."""

import hashlib
import logging
import os
import subprocess
import sys
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import platformdirs
from filelock import FileLock

from enface.core.cache import temporary_cache
from enface.core.errors import InputError, SetupError
from enface.core.files import check_writable
from enface.core.staging import clear_leftovers, staged_folder

# A wheel is only read as a zip file, so one platform's serves them all.
_PIP_OPTIONS = (
    "--no-deps --only-binary=:all: --platform manylinux_2_28_x86_64 --python-version 3.11 "
    "--implementation cp --abi cp311 --retries 1 --no-input --quiet"
)
_TIMEOUT_SECONDS = 20
_MAX_BYTES = 2**25

logger = logging.getLogger(__name__)


def weights_folder() -> Path:
    """The folder in `ENFACE_MODELS`, or else the user's cache, or without one a temporary one."""
    if chosen := os.environ.get("ENFACE_MODELS"):
        return Path(chosen)
    usual = platformdirs.user_cache_path("enface")
    with suppress(OSError, InputError):
        if not any(usual.glob("*.tflite")):  # a cache that is filled may be read-only
            check_writable(usual, name=usual)
        return usual
    return temporary_cache()


@dataclass(frozen=True)
class WeightFile:
    """One file's hash, and the address at which its makers also publish it."""

    sha256: str
    url: str


@dataclass(frozen=True)
class Download:
    """The `files`, by name, that are taken from the wheel which pip gives for a `requirement`."""

    title: str
    maker: str
    requirement: str
    wheel_sha256: str
    files: Mapping[str, WeightFile]

    def is_present(self, name: str) -> bool:
        """Whether a file is in the folder, and whole."""
        path = weights_folder() / name
        return path.is_file() and _sha256(path.read_bytes()) == self.files[name].sha256

    def load(self, name: str) -> bytes:
        """The content of one file, fetched first if it is missing or damaged."""
        if not self.is_present(name):
            self.fetch()
        return (weights_folder() / name).read_bytes()

    def fetch(self) -> None:
        """Fill the folder. Of many processes at once, only one downloads."""
        if all(map(self.is_present, self.files)):
            return
        folder = weights_folder()
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with FileLock(folder / ".lock"):
                clear_leftovers(folder)
                if not all(map(self.is_present, self.files)):
                    with staged_folder(folder) as scratch:
                        self._fill(scratch)
                    logger.info("fetched the %s into %s", self.title, folder)
        except OSError as error:
            raise SetupError(
                f"{folder}: cannot keep the {self.title} there ({error.strerror}); "
                "set ENFACE_MODELS to another folder"
            ) from error

    def _fill(self, scratch: Path) -> None:
        """pip comes first, since it knows the user's mirror. But old wheels get deleted."""
        try:
            self._unpack(self._wheel(scratch))
        except SetupError as from_pip:
            try:
                for name in self.files:
                    (scratch / name).write_bytes(self._from_address(name))
            except SetupError as from_address:
                raise SetupError(
                    f"the {self.title} are not in {weights_folder()}, and could not be downloaded "
                    f"(pip: {from_pip}; {from_address}). Run `enface models --fetch` on a machine "
                    "that is online, copy the folder that it names, and set ENFACE_MODELS to the "
                    "copy"
                ) from from_address

    def _wheel(self, scratch: Path) -> Path:
        pip = [sys.executable, "-P", "-m", "pip", "download", *_PIP_OPTIONS.split()]
        command = [*pip, self.requirement, "--dest", str(scratch)]
        run = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
        wheel = next(scratch.glob("*.whl"), None)
        if wheel is None:
            lines = [
                line for line in run.stderr.splitlines() if line.strip() and "[notice]" not in line
            ]
            raise SetupError(lines[-1].removeprefix("ERROR: ") if lines else "it gave no file")
        if _sha256(wheel.read_bytes()) != self.wheel_sha256:
            wheel.unlink()
            raise SetupError(f"{wheel.name} is not {self.maker}'s file")
        return wheel

    def _unpack(self, wheel: Path) -> None:
        """Replace the wheel by the files that are wanted from it, and their licence."""
        with zipfile.ZipFile(wheel) as archive:
            for member in archive.namelist():
                if (name := Path(member).name) in self.files:
                    wheel.with_name(name).write_bytes(archive.read(member))
                elif member.endswith(".dist-info/LICENSE"):
                    package = self.requirement.partition("=")[0]
                    wheel.with_name(f"LICENSE-{package}").write_bytes(archive.read(member))
        wheel.unlink()

    def _from_address(self, name: str) -> bytes:
        from http.client import HTTPException
        from urllib.request import urlopen

        mirror = os.environ.get("ENFACE_MODELS_URL", "").rstrip("/")
        url = f"{mirror}/{name}" if mirror else self.files[name].url
        try:
            with urlopen(url, timeout=_TIMEOUT_SECONDS) as answer:
                content: bytes = answer.read(_MAX_BYTES)
        except (OSError, ValueError, HTTPException) as error:
            raise SetupError(f"{url}: {getattr(error, 'reason', error)}") from error
        if _sha256(content) != self.files[name].sha256:
            raise SetupError(f"{url} is not {self.maker}'s file")
        return content


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
