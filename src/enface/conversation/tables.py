"""The tables of `enface speakers`."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from enface.timeline.turns import Turn

OFF_SCREEN, UNSURE = "off-screen", "unsure"


def speaker_name(turn: Turn, prefix: str = "") -> str:
    """A face's number after the `prefix`, or else why there is none."""
    return f"{prefix}{turn.face}" if turn.face else UNSURE if turn.is_unsure else OFF_SCREEN


def write_turns(path: Path, turns: Sequence[Turn], *, with_text: bool) -> None:
    """speakers.csv. Whisper's words hold no comma, quotation mark or sign."""
    rows = [("start", "end", "face", "text")]
    rows += [(f"{t.start:.2f}", f"{t.end:.2f}", speaker_name(t), t.text) for t in turns]
    _write(path, (",".join(row if with_text else row[:-1]) for row in rows))


def write_rttm(path: Path, turns: Sequence[Turn], recording: str) -> None:
    """NIST's format, which diarization tools read. Its fields may hold no spaces."""
    name = "".join(c if c.isprintable() and not c.isspace() else "_" for c in recording)
    speakers = (speaker_name(turn, "face-") for turn in turns)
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
