"""SentencePiece models, and auto_avsr's numbering of their pieces."""

import base64
import io
import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from enface.core.errors import InputError
from enface.core.files import PathLike, existing_file
from enface.core.tables import read_text

UNKNOWN = "<unk>"
_ADDED_PIECE_SCORE = -30.0  # a log probability below that of any trained piece


def load_pieces(model: PathLike | bytes) -> Any:
    """A SentencePiece model, from a file or from its content."""
    from sentencepiece import SentencePieceProcessor

    content = model if isinstance(model, bytes) else existing_file(model).read_bytes()
    try:
        return SentencePieceProcessor(model_proto=content or b"empty")
    except RuntimeError as error:
        raise InputError(f"{model!s}: is not a SentencePiece .model file") from error


def train_pieces(texts: Iterable[str], size: int, **special_ids: Any) -> bytes:
    """A unigram model of so many pieces, or of as many as the texts allow."""
    from sentencepiece import SentencePieceTrainer

    lines, model = [text for text in texts if text], io.BytesIO()
    SentencePieceTrainer.train(
        sentence_iterator=iter(lines),
        model_writer=model,
        vocab_size=max(size, len(set().union(*lines)) + 8),
        hard_vocab_limit=False,
        character_coverage=1.0,
        max_sentence_length=2**20,
        num_threads=1,  # the result depends on it
        minloglevel=2,
        **special_ids,
    )
    return model.getvalue()


def plain_pieces(pieces: Any) -> list[str]:
    """All but the special symbols."""
    kept = (k for k in range(len(pieces)) if not (pieces.is_control(k) or pieces.is_unknown(k)))
    return list(map(pieces.id_to_piece, kept))


class Units:
    """auto_avsr numbers `names` from 1, in the order of a file beside the model. 0 is the blank."""

    def __init__(self, pieces: Any, names: Sequence[str]) -> None:
        self.pieces, self.names = pieces, list(names)
        self._ids = {name: number for number, name in enumerate(names, 1)}

    @classmethod
    def load(cls, model: PathLike) -> Self:
        """Open NAME.model, and NAME_units.txt beside it."""
        pieces, path = load_pieces(model), units_file(Path(model))
        rows = [line.split() for line in read_text(existing_file(path)).split("\n") if line.strip()]
        names = [row[0] for row in rows]
        if UNKNOWN not in names or [row[-1] for row in rows] != list(
            map(str, range(1, len(rows) + 1))
        ):
            raise InputError(
                f"{path}: expected a unit and its number from 1 on each line, <unk> among them"
            )
        return cls(pieces, names)

    @classmethod
    def of(cls, model: bytes) -> Self:
        pieces = load_pieces(model)
        return cls(pieces, [UNKNOWN, *sorted(plain_pieces(pieces))])

    def encode(self, text: str) -> list[int]:
        pieces = self.pieces.encode(text.upper(), out_type=str)
        return [self._ids.get(piece, self._ids[UNKNOWN]) for piece in pieces]


@dataclass(frozen=True)
class Tokenizer:
    """The content of a SentencePiece .model file, and its pieces in a recipe's order."""

    model: bytes
    names: tuple[str, ...]

    @cached_property
    def pieces(self) -> Any:
        return load_pieces(self.model)

    @cached_property
    def units(self) -> Units:
        return Units(self.pieces, self.names)

    def covering(self, texts: Iterable[str]) -> Self:
        """With a piece added for each letter of the texts that it lacks. No id changes."""
        pieces, lacking = self.pieces, dict[str, None]()
        for text in texts:
            for piece in pieces.encode(text, out_type=str):
                if pieces.piece_to_id(piece) == pieces.unk_id():
                    lacking |= dict.fromkeys(piece)
        if not lacking:
            return self
        model = self.model + b"".join(map(_piece_record, lacking))
        return replace(self, model=model, names=(*self.names, *lacking))

    def to_json(self) -> dict[str, Any]:
        return {"model": base64.b64encode(self.model).decode(), "names": list(self.names)}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(base64.b64decode(stored["model"]), tuple(stored["names"]))


def _piece_record(letter: str) -> bytes:
    """One more entry of a model's list of pieces. A protocol buffer grows by concatenation."""
    text = letter.encode()
    piece = bytes([0x0A, len(text)]) + text + struct.pack("<Bf", 0x15, _ADDED_PIECE_SCORE)
    return bytes([0x0A, len(piece)]) + piece


def units_file(model: Path) -> Path:
    return model.with_name(f"{model.stem}_units.txt")
