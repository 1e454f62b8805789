"""The files of a run. They appear together at its end, so a stopped run leaves none."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from enface.core.arrays import Floats
from enface.core.choices import parse_name
from enface.core.errors import InputError, UsageError
from enface.core.files import PathLike, check_targets
from enface.core.staging import staged_folder
from enface.media.audio import Sound
from enface.media.retiming import Retiming
from enface.phonetics.events import event_tiers
from enface.phonetics.frames import LipFrames
from enface.phonetics.sheet import Still, write_sheet
from enface.phonetics.shown import Shown
from enface.phonetics.table import Table, write_table
from enface.phonetics.tokens import Token
from enface.text.textgrids import Interval, is_as_written, write_textgrid


@dataclass(frozen=True)
class Take:
    """One measured video. `look` is its face's, and `stills` are its tokens', for a sheet.

    `frames` are in millimetres, and `z_scores` are the same within the speaker, if they are wanted.
    With tokens, their times are the sound's, by `retiming`. `aligned` has the tiers that we made.
    """

    path: Path
    frames: LipFrames
    tokens: list[Token]
    look: Floats
    sound: Sound | None
    stills: list[list[Still]]
    retiming: Retiming
    aligned: dict[str, list[Interval]]
    speaker: str = ""
    z_scores: LipFrames | None = None


class Results:
    """All but the table go in a folder that is named as it is. `names` are the videos'."""

    def __init__(
        self,
        output: PathLike | None,
        names: Sequence[str],
        *,
        align: bool,
        events: bool,
        plot: bool,
        sheet: bool,
        figures: str | None,
        shown: Shown,
    ) -> None:
        if output is None and (events or plot or sheet or figures):
            raise UsageError("`events`, `plot`, `sheet` and `figures` need an `output`")
        if output is not None and Path(output).suffix.lower() != ".csv":
            raise UsageError(f"{output}: the table's name must end in .csv")
        self._shown = shown
        self._table = None if output is None else Path(output)
        self._folder = folder = Path(output).with_suffix("") if output else Path()
        stems = [str(Path(name).with_suffix("")) for name in names]
        stems = stems if len({stem.casefold() for stem in stems}) == len(stems) else list(names)
        self._has_events = events
        self._textgrids = [folder / f"{stem}.TextGrid" for stem in stems if events or align]
        self._plots = [folder / f"{stem}.png" for stem in stems if plot]
        self.sheet, self.has_plots = [folder / "tokens.html"] * sheet, plot
        kind = figures and parse_name(figures, ("pdf", "svg"), parameter="figures")
        self._figures = [folder / f"{name}.{kind}" for name in ("trajectories", "vowels") if kind]

    def check(self, *, overwrite: bool, sources: Sequence[Path]) -> None:
        """Refuse before any work. Annotations are never replaced, whatever `overwrite` says."""
        if self._table is None:
            return
        for path in self._textgrids:
            if path.is_file() and not is_as_written(path):
                raise InputError(
                    f"{path}: may hold your own annotations; move it, or choose another `output`"
                )
        targets = [self._table, *self._textgrids, *self._plots, *self.sheet, *self._figures]
        check_targets(targets, overwrite=overwrite, sources=sources)

    def write(self, table: Table, in_mm: Table, takes: Mapping[int, Take]) -> list[Path]:
        """`in_mm` is the table before any z-scores. `takes` are by their place among the names."""
        if self._table is None:
            return []
        self.check(overwrite=True, sources=())  # someone may have annotated them meanwhile
        written: list[Path] = []
        with staged_folder(self._table.parent) as stage:

            def staged(path: Path) -> Path:
                written.append(path)
                partial = stage / path.relative_to(self._folder.parent)
                partial.parent.mkdir(parents=True, exist_ok=True)
                return partial

            write_table(staged(self._table), table)
            for place, take in takes.items():
                if self._textgrids:
                    self._write_textgrid(staged(self._textgrids[place]), take)
                if self._plots:
                    from enface.phonetics.plot import draw

                    draw(
                        staged(self._plots[place]),
                        take.frames,
                        take.sound,
                        take.tokens,
                        take.path.name,
                    )
            for path in self.sheet:
                write_sheet(
                    staged(path), in_mm, [s for take in takes.values() for s in take.stills]
                )
            if self._figures:
                from enface.phonetics.figures import Tokens, trajectories, write_figures

                tracks = [
                    trajectories(take.z_scores or take.frames, take.tokens, self._shown)
                    for take in takes.values()
                ]
                tokens = Tokens.of(table, np.concatenate(tracks))
                write_figures(list(map(staged, self._figures)), tokens, self._shown)
        return written

    def _write_textgrid(self, path: Path, take: Take) -> None:
        tiers, points = event_tiers(take.frames) if self._has_events else ({}, {})
        seconds = max([take.frames.seconds, *(word.end for word in take.aligned.get("words", ()))])
        write_textgrid(path, take.aligned | tiers, seconds, points=points)
