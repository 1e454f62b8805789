"""The options of `prepare` that decide the lists, and no clip's files."""

from dataclasses import dataclass
from typing import Literal

from enface.corpus.clips import Thresholds
from enface.datasets.layouts.base import Layout
from enface.datasets.layouts.catalog import LayoutName, make_layout

SplitBy = Literal["speaker", "recording"]


@dataclass(frozen=True)
class ListOptions:
    """`title` is the name of the videos' folder, and `tokenizer` the path of one that is given."""

    title: str
    layout: LayoutName
    dataset: str
    tokenizer: str | None
    min_confidence: float
    min_sync: float
    min_text_score: float
    language: str
    val: float
    test: float
    split_by: SplitBy = "speaker"
    min_face_size: float = 0.0
    min_sharpness: float = 0.0
    max_turn: float | None = None
    max_mean_turn: float | None = None

    @property
    def thresholds(self) -> Thresholds:
        return Thresholds(
            self.min_confidence,
            self.min_sync,
            self.min_face_size,
            self.min_sharpness,
            self.max_turn,
            self.max_mean_turn,
        )

    @property
    def plan(self) -> Layout:
        return make_layout(self.layout, outputs=None, dataset=self.dataset)
