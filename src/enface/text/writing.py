"""Writing words as subtitles, or as a TextGrid."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from enface.core.staging import staged_file
from enface.text.words import TimedWord

FORMATS = (".srt", ".vtt", ".TextGrid")
# A subtitle ends at a pause, or when it has lasted so long or has so many characters.
_PAUSE_SECONDS, _LONGEST_SECONDS, _MOST_CHARACTERS = 0.7, 6.0, 70


def write_words(path: Path, by_name: Mapping[str, Sequence[TimedWord]], seconds: float) -> None:
    """A speaker's name, unless it is empty, is that of a tier, or stands before each subtitle."""
    with staged_file(path) as partial:
        if path.suffix.lower() == ".textgrid":
            from enface.text.textgrids import Interval, write_textgrid

            tiers = {
                name or "words": [Interval(w.text, w.start, w.end) for w in own]
                for name, own in by_name.items()
            }
            write_textgrid(partial, tiers or {"words": []}, seconds)
            return
        import pysubs2

        subtitles = pysubs2.SSAFile()
        for name, own in by_name.items():
            for line in _lines(own):
                text = f"{name}: " * bool(name) + " ".join(word.text for word in line)
                start, end = round(1000 * line[0].start), round(1000 * line[-1].end)
                subtitles.append(pysubs2.SSAEvent(start, end, text.replace("<unk>", "?")))
        subtitles.sort()
        subtitles.save(str(partial), format_=path.suffix.lower()[1:])


def _lines(words: Sequence[TimedWord]) -> list[list[TimedWord]]:
    lines: list[list[TimedWord]] = []
    for word in words:
        if (
            not lines
            or word.start - lines[-1][-1].end > _PAUSE_SECONDS
            or word.end - lines[-1][0].start > _LONGEST_SECONDS
            or sum(len(w.text) + 1 for w in lines[-1]) + len(word.text) > _MOST_CHARACTERS
        ):
            lines.append([])
        lines[-1].append(word)
    return lines
