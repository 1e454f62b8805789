"""What is said in each clip and which split it is in, from tables, sidecar files or its path."""

import logging
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from enface.corpus.names import CLIP_COLUMN, ClipNames
from enface.errors import InputError
from enface.files import PathLike, Paths, path_list
from enface.tables import Row, read_table

_TEXT_COLUMNS = ("transcript", "text", "sentence", "label")
_SPLITS = {
    **dict.fromkeys(["train", "training", "trainval", "pretrain"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "dev"], "val"),
    "test": "test",
}

logger = logging.getLogger(__name__)


class Labels:
    """Transcripts and splits for the `sources` of a corpus in `folder`.

    In a table, a `word` column gives a transcript one word a row.
    """

    def __init__(self, folder: Path, sources: Sequence[str], tables: Paths) -> None:
        self._folder, self._sources = folder, sources
        self._transcripts: dict[str, str] = {}
        self._splits: dict[str, str] = {}
        self._names = ClipNames(sources if tables else ())
        for table in path_list(tables):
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
        return _tidy(first_line[5:] if first_line.lower().startswith("text:") else text)

    def split(self, source: str) -> str:
        """The tables' split, or else the one that a folder on the clip's path is named for."""
        named = (_SPLITS.get(folder) for folder in source.lower().split("/")[:-1])
        return self._splits.get(source) or next(filter(None, named), "")

    def in_split(self, split: str) -> list[str]:
        """The sources of a split. "" has those that are in none."""
        return [source for source in self._sources if self.split(source) == split_name(split)]

    def to_score(self, split: str | None) -> list[str]:
        """The sources of a split, by default `test`; all of them if none has a split."""
        if split is None and not any(map(self.split, self._sources)):
            return list(self._sources)
        if found := self.in_split(split := split or "test"):
            return found
        raise InputError(
            f"{self._folder}: has no video in the {split} split; see --transcripts and --split"
        )

    def _read(self, table: PathLike) -> None:
        rows = read_table(table, [CLIP_COLUMN])
        if not any(row[column] for row in rows for column in (*_TEXT_COLUMNS, "word", "split")):
            raise InputError(f"{table}: needs a column named transcript, word or split")
        words: dict[str, list[Row]] = defaultdict(list)
        unknown = 0
        for row in rows:
            sources = self._names.named_by(row)
            unknown += not sources
            text = _tidy(next((row[c] for c in _TEXT_COLUMNS if row[c]), ""))
            for source in sources:
                _set_once(self._transcripts, source, text, row)
                _set_once(self._splits, source, split_name(row["split"]), row)
                if row["word"] and not text:
                    words[source].append(row)
        for source, spoken in words.items():
            spoken.sort(key=lambda row: row.number("start_s") if row["start_s"] else 0)
            text = _tidy(" ".join(row["word"] for row in spoken))
            _set_once(self._transcripts, source, text, spoken[0])
        if unknown == len(rows):
            raise InputError(f"{table}: names none of the clips in {self._folder}")
        if unknown:
            logger.warning("%s: %d of its rows name no clip in %s", table, unknown, self._folder)


def sidecar(video: Path) -> Path | None:
    """The .txt file of the same name as a video, if there is one."""
    return next((path for s in (".txt", ".TXT") if (path := video.with_suffix(s)).is_file()), None)


def split_name(text: str) -> str:
    """A split's usual name, such as `val` for `Dev`."""
    plain = "".join(c if c.isalnum() else "_" for c in text.lower())
    return _SPLITS.get(plain, plain)


def _tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def _set_once(values: dict[str, str], source: str, value: str, row: Row) -> None:
    if value and values.setdefault(source, value) != value:
        raise InputError(f"{row.where}: {source} was already given as {values[source]!r}")
