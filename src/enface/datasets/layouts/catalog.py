"""The layouts by name."""

from collections.abc import Sequence
from typing import Literal

from enface.core.choices import parse_name, parse_names
from enface.datasets.layouts.auto_avsr import AutoAvsr
from enface.datasets.layouts.av_hubert import AvHubert
from enface.datasets.layouts.base import Layout
from enface.datasets.layouts.folders import Folders
from enface.datasets.layouts.lrw import Lrw
from enface.datasets.outputs import DEFAULT_OUTPUTS, OUTPUTS, Output

LayoutName = Literal["folders", "auto-avsr", "av-hubert", "lrw"]
LAYOUTS: dict[str, type[Layout]] = {kind.name: kind for kind in (Folders, AutoAvsr, AvHubert, Lrw)}


def make_layout(
    name: LayoutName, *, outputs: str | Sequence[Output] | None, dataset: str
) -> Layout:
    """The layout that the options of `prepare` ask for."""
    kind = LAYOUTS[parse_name(name, LAYOUTS, parameter="layout")]
    wanted = [] if outputs is None else parse_names(outputs, OUTPUTS, parameter="outputs")
    if kind is AutoAvsr:
        return AutoAvsr(wanted, "".join(c if c.isalnum() or c == "-" else "_" for c in dataset))
    return Folders(wanted or DEFAULT_OUTPUTS) if kind is Folders else kind(wanted)
