"""Versioned .npz files: what users keep (tracks, face models, galleries). Never pickled."""

import zipfile
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from enface.core.errors import InputError
from enface.core.files import PathLike, existing_file
from enface.core.staging import staged_file


@dataclass(frozen=True)
class Blocks:
    """An array of `length` rows that arrives in pieces, so that it never sits in memory."""

    length: int
    pieces: Iterable[NDArray[Any]]


def save_arrays(
    path: PathLike,
    arrays: Mapping[str, ArrayLike | Blocks],
    *,
    kind: str,
    version: int,
    compress: bool = False,
) -> None:
    """Write a file that `numpy.load` reads, with `format` and `format_version` added."""
    members = {"format": f"enface {kind}", "format_version": version, **arrays}
    with staged_file(Path(path)) as partial, zipfile.ZipFile(partial, "w") as archive:
        for name, value in members.items():
            entry = zipfile.ZipInfo(f"{name}.npy")  # undated: equal arrays give equal files
            entry.compress_type = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
            with archive.open(entry, "w", force_zip64=True) as member:
                if not isinstance(value, Blocks):
                    np.lib.format.write_array(member, np.asarray(value), allow_pickle=False)
                    continue
                for number, piece in enumerate(value.pieces):
                    if number == 0:
                        shape = (value.length, *piece.shape[1:])
                        header = {"descr": piece.dtype.str, "fortran_order": False, "shape": shape}
                        np.lib.format.write_array_header_1_0(member, header)
                    member.write(piece.tobytes())


def read_npz(path: PathLike, *, expected: str) -> dict[str, NDArray[Any]]:
    """Read every array of an .npz file; `expected` names its kind in the refusal."""
    path = existing_file(path)
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            return {name: np.asarray(archive[name]) for name in archive.files}
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path}: is damaged, or is not {expected}") from error


def load_arrays(
    path: PathLike, *, kind: str, version: int, required: Iterable[str] = ()
) -> dict[str, NDArray[Any]]:
    """Read a file of `save_arrays`, refusing another kind, a newer version or missing parts."""
    arrays = read_npz(path, expected=f"an enface {kind}")
    found = arrays.get("format_version", np.array(""))
    if str(arrays.get("format")) != f"enface {kind}" or found.dtype.kind != "i" or found.ndim:
        raise InputError(f"{path}: is not an enface {kind}")
    if found > version:
        raise InputError(
            f"{path}: this {kind} has format version {found}, and this enface reads up to "
            f"{version}; upgrade enface"
        )
    if missing := [name for name in required if name not in arrays]:
        raise InputError(f"{path}: this {kind} is damaged: it lacks {', '.join(missing)}")
    return arrays
