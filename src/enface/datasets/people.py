"""Photos and videos by person: a subfolder for each, or a table."""

import logging
from collections.abc import Iterable
from pathlib import Path

from enface.core.errors import InputError
from enface.core.files import existing_file
from enface.core.tables import read_table
from enface.datasets.example import Example
from enface.datasets.listing import Kind, list_media
from enface.text import columns

logger = logging.getLogger(__name__)


def person_of_path(file: str) -> str:
    """A file is of the person that its first subfolder names. One outside any is of no one."""
    return file.partition("/")[0] if "/" in file else ""


def by_person(folder: Path, files: Iterable[str]) -> list[Example]:
    """Files in a folder, each with its `person_of_path`."""
    return [Example(folder, file, person=person_of_path(file)) for file in files]


def read_people(data: Path, kind: Kind) -> list[Example]:
    """The files whose person is known, from a folder or from a table of `file` and `person`."""
    if not data.is_dir():
        return _from_table(data)
    examples = by_person(data, list_media(data, kind))
    known = [example for example in examples if example.person]
    if not known:
        raise InputError(f"{data}: needs a subfolder of {kind} for each person")
    if loose := len(examples) - len(known):
        logger.warning("%s: leaving out %d files that are in no person's subfolder", data, loose)
    return known


def _from_table(table: Path) -> list[Example]:
    examples = []
    for row in read_table(table, ["file", columns.PERSON]):
        if not row["person"]:
            raise InputError(f"{row.where}: the person is missing")
        path = existing_file(row.path("file"))
        examples.append(Example(path.parent, path.name, person=row["person"].casefold()))
    if not examples:
        raise InputError(f"{table}: lists no files")
    return examples
