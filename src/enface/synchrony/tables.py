"""The tables of `enface speakers`."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from enface.face.voice.turns import Turn

OFF_SCREEN = "off-screen"


def write_turns(path: Path, turns: Sequence[Turn]) -> None:
    """speakers.csv."""
    rows = (f"{turn.start:.2f},{turn.end:.2f},{turn.face or OFF_SCREEN}" for turn in turns)
    _write(path, ["start,end,face", *rows])


def write_rttm(path: Path, turns: Sequence[Turn], recording: str) -> None:
    """NIST's format, which diarization tools read. Its fields may hold no spaces."""
    name = "".join(c if c.isprintable() and not c.isspace() else "_" for c in recording)
    speakers = (f"face-{turn.face}" if turn.face else OFF_SCREEN for turn in turns)
    _write(
        path,
        (
            f"SPEAKER {name} 1 {turn.start:.3f} {turn.end - turn.start:.3f} <NA> <NA> {who} <NA> "
            "<NA>"
            for turn, who in zip(turns, speakers, strict=True)
        ),
    )


def write_faces(path: Path, seen: Mapping[int, Sequence[tuple[float, float]]]) -> None:
    """faces.csv."""
    spans = sorted((start, end, face) for face, own in seen.items() for start, end in own)
    _write(path, ["start,end,face", *(f"{a:.2f},{b:.2f},{face}" for a, b, face in spans)])


def _write(path: Path, lines: Iterable[str]) -> None:
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8", newline="\n")
