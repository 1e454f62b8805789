"""The tables of `enface speakers`."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from enface.core.tables import inert
from enface.timeline.turns import Turn


def write_turns(path: Path, turns: Sequence[Turn], *, with_text: bool) -> None:
    """speakers.csv."""
    header = ["start", "end", "face", *["text"] * with_text, "speaker"]
    rows = (
        [
            f"{turn.start:.2f}",
            f"{turn.end:.2f}",
            str(turn.face or ("unsure" if turn.is_unsure else "off-screen")),
            *[inert(turn.text)] * with_text,
            inert(turn.speaker),
        ]
        for turn in turns
    )
    _write_csv(path, header, rows)


def write_rttm(path: Path, turns: Sequence[Turn], recording: str) -> None:
    """NIST's format, which diarization tools read. Its fields may hold no spaces."""
    lines = (
        f"SPEAKER {_one_field(recording, '_')} 1 {turn.start:.3f} {turn.end - turn.start:.3f} "
        f"<NA> <NA> {_one_field(turn.speaker, '-')} <NA> <NA>\n"
        for turn in turns
    )
    path.write_text("".join(lines), encoding="utf-8", newline="\n")


def write_faces(path: Path, seen: Mapping[int, Sequence[tuple[float, float]]]) -> None:
    """faces.csv."""
    spans = sorted((start, end, face) for face, own in seen.items() for start, end in own)
    _write_csv(
        path, ["start", "end", "face"], ([f"{a:.2f}", f"{b:.2f}", str(f)] for a, b, f in spans)
    )


def _one_field(text: str, for_spaces: str) -> str:
    return "".join(c if c.isprintable() and not c.isspace() else for_spaces for c in text)


def _write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])
