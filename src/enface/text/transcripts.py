"""What is said in a stretch of sound."""

from dataclasses import dataclass

from enface.text.words import TimedWord


@dataclass(frozen=True, slots=True)
class Transcript:
    """What is said in a segment.

    Attributes
    ----------
    words
        They count from its start, and are empty if they are not timed.
    labelled_by
        `subtitles`, `transcripts`, or `model:` and Whisper's name.
    language
        The code of the language that is heard, if anyone has listened.
    score
        From 0 to 1: how well its worst stretch fits the sound, if anyone has listened.
    mended
        At how many places the sound chose Whisper's words over the given ones.
    heard
        What speech recognition made of the sound, if the words are not its own.
    given
        For a whole recording, the text that was given for it, which `text` was aligned from.
    is_verbatim
        Whether the given text is a corpus's own or a correction, and must not be reworded.
    """

    text: str = ""
    words: tuple[TimedWord, ...] = ()
    labelled_by: str = ""
    language: str = ""
    score: float | None = None
    mended: int = 0
    heard: tuple[str, ...] = ()
    given: str = ""
    is_verbatim: bool = False
