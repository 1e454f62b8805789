"""The videos of one run, and which of them the rows of a table name."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path

from enface.clip import Clip
from enface.core.errors import InputError, UsageError
from enface.core.files import PathLike, existing_path
from enface.core.tables import Row
from enface.datasets.listing import is_frame_folder, media_paths
from enface.datasets.names import ClipNames

_MOST_NAMED = 5

logger = logging.getLogger(__name__)


class ClipList:
    """Each video as it was `given`, its path, and its name below the `folder` that holds all."""

    def __init__(self, videos: PathLike | Clip | Sequence[PathLike | Clip]) -> None:
        found: list[Path | Clip] = []
        for video in [videos] if isinstance(videos, str | os.PathLike | Clip) else videos:
            if isinstance(video, Clip):
                found.append(video)
            elif Path(video).is_dir() and not is_frame_folder(video):
                found += media_paths(video)
            else:
                found.append(existing_path(video))
        if not found:
            raise UsageError("give one video or more")
        self.given = list(dict.fromkeys(found))
        self.paths = [Path(v.name) if isinstance(v, Clip) else v for v in self.given]
        whole = [Path(os.path.normpath(path.absolute())) for path in self.paths]
        self.folder = Path(os.path.commonpath([path.parent for path in whole]))
        self.names = [path.relative_to(self.folder).as_posix() for path in whole]

    def rows_of_each(self, table: PathLike, rows: Sequence[Row]) -> list[list[Row]]:
        """By the column `clip`, which a table of one video need not have."""
        if not any(row["clip"] for row in rows):
            if len(self.names) > 1:
                raise InputError(
                    f"{table}: needs a column named clip, since there are several videos"
                )
            return [list(rows)]
        found: dict[str, list[Row]] = {name: [] for name in self.names}
        strays: dict[str, None] = {}
        for row, names in zip(rows, ClipNames(self.names, self.folder).match(rows), strict=True):
            for name in names:
                found[name].append(row)
            if not names:
                strays[row["clip"]] = None
        if strays:
            shown = ", ".join(list(strays)[:_MOST_NAMED]) + ", ..." * (len(strays) > _MOST_NAMED)
            message = "%s: passed over %d clips that are not among the videos: %s"
            logger.warning(message, table, len(strays), shown)
        return [found[name] for name in self.names]
