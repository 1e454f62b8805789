"""Writing words as subtitles, or as a TextGrid."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from enface.core.staging import staged_file
from enface.text.captions import captions
from enface.text.words import TimedWord

FORMATS = (".srt", ".vtt", ".TextGrid")


def write_words(
    path: Path,
    by_speaker: Mapping[str, Sequence[TimedWord]],
    seconds: float,
    *,
    shown: Container[str] = (),
) -> None:
    """A speaker's name, unless it is empty, is that of a tier, or of a voice in WebVTT.

    Subtitles show only the names in `shown`.
    """
    with staged_file(path) as partial:
        if path.suffix.lower() == ".textgrid":
            from enface.text.textgrids import Interval, write_textgrid

            tiers = {
                name or "words": [Interval(w.text, w.start, w.end) for w in own]
                for name, own in by_speaker.items()
            }
            write_textgrid(partial, tiers or {"words": []}, seconds)
            return
        is_webvtt = path.suffix.lower() == ".vtt"
        known = {
            name: [replace(word, text=word.text.replace("<unk>", "?")) for word in own]
            for name, own in by_speaker.items()
            if own
        }
        blocks = ["WEBVTT"] * is_webvtt
        for number, cue in enumerate(captions(known, shown=shown), 1):
            start, end = (_stamp(time, "." if is_webvtt else ",") for time in (cue.start, cue.end))
            blocks.append(f"{number}\n{start} --> {end}\n{cue.as_text(for_webvtt=is_webvtt)}")
        partial.write_text("".join(f"{block}\n\n" for block in blocks), "utf-8", newline="\n")


def _stamp(seconds: float, mark: str) -> str:
    whole, milliseconds = divmod(round(1000 * seconds), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}{mark}{milliseconds:03}"
