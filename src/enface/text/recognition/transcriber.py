"""What is said in stretches of sound of any length.

Whisper takes as long for a second as for half a minute. So each stretch is cut into pieces of
speech, and the pieces are packed into full windows. English is then aligned to wav2vec 2.0, which
says where each word belongs and how well it fits. A piece that does not fit is heard again alone.
"""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace

import numpy as np

from enface.core.arrays import Floats
from enface.core.threads import usable_cores
from enface.media.encoding import HeldSound
from enface.text.alignment.ctc import FRAME_SECONDS, LetterCosts, silence_costs
from enface.text.alignment.heard import Heard
from enface.text.alignment.mending import (
    LEAST_TEXT_SCORE,
    Alignment,
    SpokenToken,
    align,
    score_of_certainty,
)
from enface.text.alignment.readings import SIGNS, Token, plain_tokens, tokens_of
from enface.text.recognition.choice import WhisperChoice
from enface.text.recognition.numbers import are_numbers_spelled
from enface.text.recognition.wav2vec import load_wav2vec
from enface.text.recognition.whisper import UNSPACED_LANGUAGES, Decoded, Whisper, load_whisper
from enface.text.words import TimedWord, split_words
from enface.timeline.sync.predictor import Prediction, load_predictor
from enface.timeline.sync.spectrum import FRAME_RATE, HOP
from enface.timeline.utterances import Span, speech_spans

_LONGEST_PIECE_SECONDS = 15
_PACKED_SECONDS = 29  # Whisper leaves out what runs up to a window's very end
_PADDING_SECONDS = 0.5
_GAP_FRAMES = 10  # of silence between two pieces in a window
_BATCH_WINDOWS = 4
_MOST_THREADS = 8
_SURE_SCORE = 0.87  # below it, Whisper may have skipped words, as it does a repeated sentence
_OTHER_LANGUAGE_CHANCE = 0.05


@dataclass(eq=False)
class _Piece:
    """Some speech of a stretch, from its frame `first` on."""

    stretch: int
    first: int
    samples: Floats
    speech: Floats
    costs: LetterCosts | None = None
    alignment: Alignment = field(default_factory=Alignment)
    language: str = ""

    @property
    def frames(self) -> int:
        return len(self.samples) // HOP


class Transcriber:
    """Takes one recording's stretches, and comes to expect their languages.

    With `spells_numbers`, no digits are left in a language whose numbers we cannot read.
    """

    def __init__(
        self, choice: WhisperChoice, *, threads: int | None = None, spells_numbers: bool = True
    ) -> None:
        self.choice, self._spells_numbers = choice, spells_numbers
        self._threads = threads or min(usable_cores(), _MOST_THREADS)
        self._words = Counter[str]()

    def hear(self, stretches: Iterable[Iterable[Floats]]) -> Iterator[Heard]:
        """One answer for each stretch, which is given as blocks of 16 kHz samples."""
        lengths: list[int] = []
        pieces = (piece for blocks in stretches for piece in _pieces(blocks, lengths))
        windows, done = _packed(pieces), 0

        def recognised() -> Iterator[_Piece]:
            while batch := list(itertools.islice(windows, _BATCH_WINDOWS)):
                self._recognise(batch)
                for piece in itertools.chain(*batch):
                    piece.samples = piece.samples[:0]
                    yield piece

        for number, own in itertools.groupby(recognised(), lambda piece: piece.stretch):
            yield from (Heard() for _ in range(done, number))
            yield _joined(list(own), lengths[number])
            done = number + 1
        yield from (Heard() for _ in range(done, len(lengths)))

    def letters(self, samples: Floats) -> LetterCosts:
        """What wav2vec 2.0 hears in a short stretch."""
        return load_wav2vec(self.choice.device).costs(samples, self._threads)

    @property
    def _whisper(self) -> Whisper:
        return load_whisper(self.choice.name, self.choice.device, self._threads)

    def _recognise(self, windows: Sequence[Sequence[_Piece]]) -> None:
        doubted = []
        for window, decoded in zip(windows, self._decoded(windows), strict=True):
            self._share_out(decoded, window)
            doubted += [piece for piece in window if self._is_in_doubt(piece, len(window))]
        for first in range(0, len(doubted), _BATCH_WINDOWS):
            some = doubted[first : first + _BATCH_WINDOWS]
            again = self._decoded([[piece] for piece in some], spells_numbers=self._spells_numbers)
            for piece, decoded in zip(some, again, strict=True):
                earlier, was_english = piece.alignment, piece.language == "en"
                self._share_out(decoded, [piece])
                if was_english and piece.language == "en" and piece.costs is not None:
                    piece.alignment = _better_of(earlier, piece.alignment, piece.costs)
                elif not are_numbers_spelled(earlier.text, piece.alignment.text, piece.language):
                    piece.alignment = earlier
        for piece in itertools.chain(*windows):
            self._words[piece.language] += len(piece.alignment.spoken)

    def _decoded(
        self, windows: Sequence[Sequence[_Piece]], *, spells_numbers: bool = False
    ) -> list[Decoded]:
        gap = np.zeros(_GAP_FRAMES * HOP, np.float32)
        sounds = [
            np.concatenate([s for piece in own for s in (piece.samples, gap)]) for own in windows
        ]
        expects_english = self.choice.language in (None, "en")
        return self._whisper.decode(
            sounds,
            self._expected(),
            spells_numbers=spells_numbers,
            times_english=not expects_english,
        )

    def _share_out(self, decoded: Decoded, window: Sequence[_Piece]) -> None:
        """Give each piece its words."""
        starts = np.cumsum([0, *(piece.frames + _GAP_FRAMES for piece in window)]) * FRAME_SECONDS
        is_aligned = decoded.language == "en" and not decoded.words
        if is_aligned:
            self._listen(window)
            gap = silence_costs(_GAP_FRAMES)
            costs = np.concatenate(
                [c for p in window if p.costs is not None for c in (p.costs, gap)]
            )
            likeliest = [replace(t, readings=t.readings[:1]) for t in tokens_of(decoded.text)]
            spoken = align(likeliest, costs).spoken
            words = [
                TimedWord(s.token.written, s.words[0].start, s.words[-1].end)
                for s in spoken
                if s.words
            ]
        else:
            words = list(decoded.words)
        # Whisper counts a pause to the word after it, so the end tells more than the start.
        places = np.searchsorted(starts[1:-1], [max(w.start, w.end - 0.1) for w in words], "right")
        for place, piece in enumerate(window):
            own = [word for word, at in zip(words, places, strict=True) if at == place]
            piece.language = decoded.language
            if is_aligned and piece.costs is not None:
                piece.alignment = align(tokens_of(" ".join(word.text for word in own)), piece.costs)
            else:
                piece.costs = None
                piece.alignment = _by_whisper(
                    own, float(starts[place]), piece.speech, decoded.language
                )

    def _listen(self, window: Sequence[_Piece]) -> None:
        for piece in window:
            if piece.costs is None:
                piece.costs = self.letters(piece.samples)

    def _is_in_doubt(self, piece: _Piece, neighbours: int) -> bool:
        has_signs = self._spells_numbers and any(
            SIGNS.search(
                own.reading if piece.alignment.score >= LEAST_TEXT_SCORE else own.token.written
            )
            for own in piece.alignment.spoken
        )
        if has_signs or neighbours == 1:
            return has_signs
        if piece.alignment.score < _SURE_SCORE:
            return True
        # Whisper translates a stray utterance into its window's language. Only English shows that.
        return piece.costs is None and (
            self._whisper.language_chances(piece.samples, self._expected()).get(piece.language, 0)
            < _OTHER_LANGUAGE_CHANCE
        )

    def _expected(self) -> dict[str, float]:
        if self.choice.language:
            return {self.choice.language: 1.0}
        return {code: count / max(self._words.total(), 1) for code, count in self._words.items()}


def spans_of_speech(prediction: Prediction, longest: float, padding: float) -> Iterator[Span]:
    """In seconds. Speech that is too long is cut in one of the short gaps between words."""
    speech = prediction.speech[:-1]
    activity = (speech > 0.5) * (speech + prediction.audible_speech()[:-1])
    whole = 0.0, len(speech) / FRAME_RATE
    return speech_spans(activity, FRAME_RATE, whole, longest=longest, padding=padding)


def _pieces(blocks: Iterable[Floats], lengths: list[int]) -> Iterator[_Piece]:
    """Those of the next stretch, whose number of frames is added to `lengths`."""
    with closing(HeldSound(1)) as held:

        def kept() -> Iterator[Floats]:
            for block in blocks:
                held.add(np.nan_to_num(block[None], posinf=0, neginf=0))
                yield block

        prediction = load_predictor().predict(kept())
        speech = prediction.speech[:-1]
        number = len(lengths)
        lengths.append(len(speech))
        for span in spans_of_speech(prediction, _LONGEST_PIECE_SECONDS, _PADDING_SECONDS):
            first, stop = (round(time * FRAME_RATE) for time in span)
            yield _Piece(number, first, held.read(first * HOP, stop * HOP)[0], speech[first:stop])


def _packed(pieces: Iterable[_Piece]) -> Iterator[list[_Piece]]:
    window: list[_Piece] = []
    for piece in pieces:
        frames = sum(own.frames + _GAP_FRAMES for own in window) + piece.frames
        if window and frames > _PACKED_SECONDS * FRAME_RATE:
            yield window
            window = []
        window.append(piece)
    if window:
        yield window


def _better_of(first: Alignment, second: Alignment, costs: LetterCosts) -> Alignment:
    """Merge two of Whisper's transcripts. They are not independent, so they are scored as one."""
    mixed = align([own.token for own in first.spoken], costs, second.spoken)
    return align([replace(own.token, readings=(own.reading,)) for own in mixed.spoken], costs)


def _by_whisper(
    words: Sequence[TimedWord], start: float, speech: Floats, language: str
) -> Alignment:
    """With Whisper's own times, less the pauses that it counts to a word, and its own certainty."""
    times, spoken = np.flatnonzero(speech > 0.5) / FRAME_RATE, []
    for word in words:
        first = min(max(word.start - start, 0), len(speech) / FRAME_RATE - 0.04)
        last = max(min(word.end - start, len(speech) / FRAME_RATE), first + 0.04)
        if len(inside := times[(first <= times) & (times < last)]):
            first, last = inside[0], min(inside[-1] + 1 / FRAME_RATE, last)
        readings = tokens_of(word.text)[0].readings if language == "en" and word.text else ()
        reading = readings[0] if len(readings) == 1 else word.text
        parts = split_words(reading, apart=True)
        edges = np.linspace(first, last, len(parts) + 1).round(3).tolist()
        timed = (
            TimedWord(part, edges[k], edges[k + 1], word.score) for k, part in enumerate(parts)
        )
        characters = plain_tokens(reading)
        if len(characters) == len(parts) > 1 and language in UNSPACED_LANGUAGES:
            spoken += [
                SpokenToken(t, t.written, (w,)) for t, w in zip(characters, timed, strict=True)
            ]
        elif parts:
            spoken.append(SpokenToken(Token(word.text, (reading,)), reading, tuple(timed)))
    if not spoken:
        return Alignment()
    certainty = float(np.exp(np.mean([np.log((word.score or 0) + 1e-3) for word in words])))
    return Alignment(tuple(spoken), score_of_certainty(certainty))


def _joined(pieces: Sequence[_Piece], frames: int) -> Heard:
    """A stretch's pieces on its own clock. Its language is that of most of its words."""
    spoken, costs, languages = [], silence_costs(frames), Counter[str]()
    for piece in pieces:
        languages[piece.language] += len(piece.alignment.spoken)
        spoken += [own.shifted(piece.first * FRAME_SECONDS) for own in piece.alignment.spoken]
        if piece.costs is not None:
            costs[piece.first :][: len(piece.costs)] = piece.costs
    language = max(languages, key=languages.__getitem__)
    has_costs = language == "en" and any(piece.costs is not None for piece in pieces)
    # A piece without words is a cough or a laugh, unless the letters spell something in it.
    scores = [p.alignment.score for p in pieces if p.alignment.spoken or p.costs is not None]
    alignment = Alignment(tuple(spoken), min(scores, default=0.0))
    return Heard(alignment, language, costs if has_costs else None)
