"""What a data sheet asks of a corpus: who and what each split holds, and how it was made."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import PurePath
from typing import NamedTuple

from enface import __version__
from enface.corpus.deciding import Decision
from enface.corpus.store.facts import ClipFacts, Store
from enface.datasets.record import RECORD_NOTE
from enface.face.landmarks.weights import MESH
from enface.text.recognition.models import WAV2VEC

_TURN_BANDS = ((15, "under 15°"), (30, "15 to 30°"), (45, "30 to 45°"), (181, "over 45°"))
_UNKNOWN = "not known"
_PATHS = ("whisper", "tokenizer")


class SplitSheet(NamedTuple):
    """The shares of a split's time, in words."""

    languages: str
    turns: str


def sheet_tallies(rows: Iterable[tuple[ClipFacts, Decision]]) -> dict[str, float]:
    """The seconds of the kept clips, under `sheet:`, a kind, a value and the split."""
    seconds: dict[str, float] = defaultdict(float)
    for facts, decision in rows:
        if not decision.code:
            clip, split = facts.clip, decision.split or "train"
            turn = clip.mean_turn
            band = "" if turn is None else next(name for top, name in _TURN_BANDS if turn < top)
            language = decision.label.language.replace(":", "")
            seconds[f"sheet:language:{language}:{split}"] += clip.seconds
            seconds[f"sheet:turn:{band}:{split}"] += clip.seconds
    return seconds


def split_sheets(store: Store) -> dict[str, SplitSheet]:
    seconds: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    query = "SELECT name, sum(amount) FROM tallies WHERE name GLOB 'sheet:*' GROUP BY name"
    for name, amount in store.database.execute(query):
        _, kind, value, split = name.split(":", 3)
        seconds[split, kind][value] = amount
    bands = [*(name for _, name in _TURN_BANDS), ""]
    return {
        split: SplitSheet(
            _shares(languages, [code for code, _ in languages.most_common()]),
            _shares(seconds[split, "turn"], bands),
        )
        for (split, kind), languages in list(seconds.items())
        if kind == "language"
    }


def _shares(seconds: Counter[str], order: Iterable[str]) -> str:
    total = seconds.total()
    return ", ".join(
        f"{key or _UNKNOWN}: {seconds[key] / total:.0%}" for key in order if seconds[key]
    )


def made_with(store: Store) -> Iterator[tuple[str, str]]:
    """The settings by their parameters' names, and the models. No path is given whole."""
    settings = (store.ledger.settings() or {}) | asdict(store.options)
    for name in _PATHS:
        if (path := settings.get(name)) and PurePath(str(path)).is_absolute():
            settings[name] = PurePath(str(path)).name
    if settings.get("from_manifest"):
        del settings["face"], settings["split_by"]
    has_own_face_model = settings.pop("face_model", "")
    given = (
        f"`{name}=True`" if value is True else f"`{name}` {value}"
        for name, value in sorted(settings.items())
        if value and name != "title"
    )
    yield "settings", ", ".join(given)
    yield "lists written by", f"enface {__version__}"
    yield "landmarks", f"MediaPipe's {MESH}"
    yield "face model", f"another, {has_own_face_model}" if has_own_face_model else "enface's own"
    if record := store.note(RECORD_NOTE):
        yield "camera", record["views"].get("projection", "orthographic")
    yield "lips against sound", "enface's own lip predictor"
    yield "speaker embedding", "Resemblyzer's encoder"
    if whisper := settings.get("whisper"):
        yield "speech recognition", f"{whisper}, with {WAV2VEC} for forced alignment in English"
