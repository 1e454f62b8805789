"""Words as subtitles, or as a TextGrid."""

from collections.abc import Sequence
from pathlib import Path

from enface.core.staging import staged_file
from enface.lipreading.decoding import Word

FORMATS = (".srt", ".vtt", ".TextGrid")
# A subtitle ends at a pause, or when it has lasted so long or has so many characters.
_PAUSE_SECONDS, _LONGEST_SECONDS, _MOST_CHARACTERS = 0.7, 6.0, 70


def write_words(path: Path, words: Sequence[Word], seconds: float) -> None:
    """The words of several faces are named by face: as a tier each, or before each subtitle."""
    by_face = {
        face: [w for w in words if w.face == face] for face in sorted({w.face for w in words})
    }
    names = {face: f"face {face}" if len(by_face) > 1 else "" for face in by_face}
    with staged_file(path) as partial:
        if path.suffix.lower() == ".textgrid":
            from enface.text.textgrids import Interval, write_textgrid

            tiers = {
                names[face] or "words": [Interval(w.text, w.start, w.end) for w in own]
                for face, own in by_face.items()
            }
            write_textgrid(partial, tiers or {"words": []}, seconds)
            return
        import pysubs2

        subtitles = pysubs2.SSAFile()
        for face, own in by_face.items():
            for line in _lines(own):
                text = f"{names[face]}: " * bool(names[face]) + " ".join(word.text for word in line)
                start, end = round(1000 * line[0].start), round(1000 * line[-1].end)
                subtitles.append(pysubs2.SSAEvent(start, end, text.replace("<unk>", "?")))
        subtitles.sort()
        subtitles.save(str(partial), format_=path.suffix.lower()[1:])


def _lines(words: Sequence[Word]) -> list[list[Word]]:
    lines: list[list[Word]] = []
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
