"""What is said in each clip and which split it is in, from tables, sidecar files or its path."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from enface.errors import InputError
from enface.files import PathLike
from enface.media.listing import VIDEO_SUFFIXES
from enface.tables import Row, read_table

_CLIP_COLUMN = ("clip", "file", "source", "path", "id", "name")
_TEXT_COLUMNS = ("transcript", "text", "sentence", "label")
_SPLITS = {
    **dict.fromkeys(["train", "training", "trainval", "pretrain"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "dev"], "val"),
    "test": "test",
}

logger = logging.getLogger(__name__)


class Labels:
    """Transcripts and splits for the `sources` of a corpus in `folder`.

    A table names a clip by its path in the corpus, with or without the suffix, or by the end of
    that path if only one clip ends so. A `word` column gives a transcript one word a row.
    """

    def __init__(self, folder: Path, sources: Sequence[str], tables: Sequence[PathLike]) -> None:
        self._folder = folder
        self._transcripts: dict[str, str] = {}
        self._splits: dict[str, str] = {}
        self._by_stem: dict[str, list[str]] = defaultdict(list)
        for source in sources if tables else ():
            self._by_stem[_parts(source)[-1]].append(source)
        for table in tables:
            self._read(table)

    def transcript(self, source: str) -> str:
        """The tables' text, or else that of a .txt file beside the clip, plain or as in LRS3."""
        if source in self._transcripts:
            return self._transcripts[source]
        path = sidecar(self._folder / source)
        if path is None:
            return ""
        try:
            text = path.read_text(encoding="utf-8-sig").strip()
        except (UnicodeDecodeError, OSError):
            logger.warning("%s: cannot be read as UTF-8 text, so its clip has no transcript", path)
            return ""
        first_line = text.partition("\n")[0]
        if first_line.startswith("Disk reference:"):  # LRW's file holds no transcript
            return ""
        return " ".join(
            (first_line[5:] if first_line.lower().startswith("text:") else text).split()
        )

    def split(self, source: str) -> str:
        """The tables' split, or else the one that a folder on the clip's path is named for."""
        named = (_SPLITS.get(folder) for folder in source.lower().split("/")[:-1])
        return self._splits.get(source) or next(filter(None, named), "")

    def _read(self, table: PathLike) -> None:
        rows = read_table(table, [_CLIP_COLUMN])
        if not any(row[column] for row in rows for column in (*_TEXT_COLUMNS, "word", "split")):
            raise InputError(f"{table}: needs a column named transcript, word or split")
        words: dict[str, list[Row]] = defaultdict(list)
        unknown = 0
        for row in rows:
            sources = self._sources(row)
            unknown += not sources
            text = " ".join(next((row[c] for c in _TEXT_COLUMNS if row[c]), "").split())
            split = "".join(c if c.isalnum() else "_" for c in row["split"].lower())
            for source in sources:
                _set_once(self._transcripts, source, text, row)
                _set_once(self._splits, source, _SPLITS.get(split, split), row)
                if row["word"] and not text:
                    words[source].append(row)
        for source, spoken in words.items():
            spoken.sort(key=lambda row: row.number("start_s") if row["start_s"] else 0)
            _set_once(self._transcripts, source, " ".join(row["word"] for row in spoken), spoken[0])
        if unknown == len(rows):
            raise InputError(f"{table}: names none of the clips in {self._folder}")
        if unknown:
            logger.warning("%s: %d of its rows name no clip in %s", table, unknown, self._folder)

    def _sources(self, row: Row) -> list[str]:
        """The clips that a row names: more than one only if they differ in their suffix alone."""
        given = row["clip"].replace("\\", "/").removeprefix("./")
        wanted = _parts(given)
        candidates = {source: _parts(source) for source in self._by_stem.get(wanted[-1], ())}
        matches = (
            [s for s in candidates if given in (s, s.rpartition(".")[0])]
            or [s for s, parts in candidates.items() if parts == wanted]
            or [
                s
                for s, p in candidates.items()
                if wanted == p[-len(wanted) :] or p == wanted[-len(p) :]
            ]
        )
        if len({source.rpartition(".")[0] for source in matches}) > 1:
            raise InputError(
                f"{row.where}: {given} could be {matches[0]} or {matches[1]}; give its whole path"
            )
        return matches


def sidecar(video: Path) -> Path | None:
    """The .txt file of the same name as a video, if there is one."""
    return next((path for s in (".txt", ".TXT") if (path := video.with_suffix(s)).is_file()), None)


def _parts(path: str) -> list[str]:
    stem, dot, suffix = path.casefold().rpartition(".")
    return (stem if dot + suffix in VIDEO_SUFFIXES else path.casefold()).split("/")


def _set_once(values: dict[str, str], source: str, value: str, row: Row) -> None:
    if value and values.setdefault(source, value) != value:
        raise InputError(f"{row.where}: {source} was already given as {values[source]!r}")
