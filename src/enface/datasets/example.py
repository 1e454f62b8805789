"""The one record that every data set is a list of."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from enface.text.words import Cue, TimedWord, Words, split_words

if TYPE_CHECKING:
    from enface.datasets.released import ReleasedSource


@dataclass(frozen=True, slots=True)
class Example:
    """A video, a photo or a prepared clip, and what is known of it. What is not known is empty.

    Attributes
    ----------
    folder, file
        The data set's folder, and the file's path in it, with `/`.
    name
        What a corpus calls it: at first, `file` without its suffix.
    timed
        Its words with their times.
    frames
        Its length, as a corpus lists it.
    cues
        The timed parts of its transcript, as a table gives them.
    is_verbatim
        Whether a table gives its transcript, which is then never reworded.
    released
        The clips that a published manifest has of it.
    """

    folder: Path
    file: str
    name: str = ""
    split: str = ""
    transcript: str = ""
    person: str = ""
    timed: tuple[TimedWord, ...] = ()
    frames: int = 0
    cues: tuple[Cue, ...] = ()
    is_verbatim: bool = False
    released: "ReleasedSource | None" = None

    @property
    def path(self) -> Path:
        return self.folder / self.file

    @property
    def words(self) -> Words:
        return split_words(self.transcript)
