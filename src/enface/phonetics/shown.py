"""The choice of what the figures show."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Self

from enface.core.choices import parse_name, split_list
from enface.core.errors import InputError, UsageError
from enface.phonetics.frames import MEASURES

LABELS_A_ROW = 6
_ROWS_A_PAGE = 8
_MOST_LABELS = 24
_USUAL_MEASURES = ("opening", "width")
_UNITS = dict.fromkeys(MEASURES, " (mm)") | {"area": " (mm²)", "rounding": ""}
_MOST_NAMED = 60


@dataclass(frozen=True)
class Shown:
    """The `measures`, and the `labels` in their order. With no labels, the commonest are shown."""

    measures: Sequence[str] = _USUAL_MEASURES
    labels: Sequence[str] = ()
    are_z_scores: bool = False

    @classmethod
    def of(
        cls,
        measures: str | Sequence[str] | None,
        labels: str | Sequence[str] | None,
        normalise: bool,
    ) -> Self:
        """From the options of `measure`. What would not fit on a page is refused."""
        known = {name.replace("_", "-"): name for name in MEASURES}
        chosen = (
            parse_name(name, known, parameter="measures") for name in split_list(measures or ())
        )
        names = [known[name] for name in dict.fromkeys(chosen)] or _USUAL_MEASURES
        given = split_list(labels) if isinstance(labels, str) else labels or ()
        shown = cls(names, list(dict.fromkeys(given)), normalise)
        if len(names) > _ROWS_A_PAGE:
            raise UsageError(f"a page holds {_ROWS_A_PAGE} `measures`, not {len(names)}")
        if len(shown.labels) > shown.most_labels:
            raise UsageError(
                f"a page holds {shown.most_labels} `labels` with these `measures`, not "
                f"{len(shown.labels)}; choose fewer of either"
            )
        return shown

    @property
    def most_labels(self) -> int:
        return min(_ROWS_A_PAGE // len(self.measures) * LABELS_A_ROW, _MOST_LABELS)

    @property
    def drawn(self) -> list[str]:
        """The measures, with a usual one added if the vowel chart would lack a second."""
        return list(dict.fromkeys([*self.measures, *_USUAL_MEASURES]))[: max(len(self.measures), 2)]

    def axis_label(self, place: int) -> str:
        name = self.drawn[place]
        return name.replace("_", " ") + (" (z)" if self.are_z_scores else _UNITS[name])

    def check_labels(self, known: Collection[str]) -> None:
        """Refuse a label that no interval has."""
        if missing := [label for label in self.labels if label not in known]:
            some = ", ".join(sorted(known)[:_MOST_NAMED]) + ", ..." * (len(known) > _MOST_NAMED)
            raise InputError(f"`labels`: no interval is labelled {missing[0]!r}; there are {some}")
