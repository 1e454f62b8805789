"""What every lip reader offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator

from enface.core.arrays import Floats, Image
from enface.learning.store import StoredModel
from enface.lipreading.decoding import Word


class Reader(StoredModel, ABC):
    """A network that takes grey (96, 96) mouth views, 25 a second."""

    @abstractmethod
    def read(
        self, mouths: Iterable[Image], utterances: Iterable[range], *, grammar: bool, greedy: bool
    ) -> Iterator[Word]:
        """The words, in flat memory. A reader of whole sentences reads the `utterances`' frames."""

    @abstractmethod
    def frame_features(self, mouths: Image) -> Floats:
        """The trunk's (t, channels) features; zeros where there is no face."""
