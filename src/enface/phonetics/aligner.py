"""Forced alignment of English words and phones, by PocketSphinx and its US English model."""

import logging
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, pairwise
from typing import Any, NamedTuple

import numpy as np

from enface.core.arrays import Floats
from enface.core.errors import InputError
from enface.core.extras import require_extra
from enface.core.files import PathLike
from enface.phonetics.rules import ALIGNMENT
from enface.phonetics.transcripts import Transcript, derived_phones, read_dictionary
from enface.text.textgrids import Interval

_RATE = 16000
_FRAME_RATE = 100
_HOP = _RATE // _FRAME_RATE
_PEAK_LEVEL = 20000
# The default beams are made for recognition, and lose the path in noise.
_BEAM = 1e-120
# PocketSphinx's scores are logarithms to the base 1.0001, of which the last ten bits are dropped.
_NATS_A_SCORE = 1024 * math.log(1.0001)
# Finding the phones takes memory in the square of a stretch's length.
_CHUNK_FRAMES = 20 * _FRAME_RATE
_MOST_NAMED = 8


logger = logging.getLogger(__name__)


class Misfit(NamedTuple):
    """A stretch, in seconds, where the words lose log likelihood against any free phones."""

    start: float
    end: float
    loss: float


@dataclass(frozen=True)
class Alignment:
    """The `words` in lower case and the `phones` in ARPAbet, without the pauses."""

    words: list[Interval]
    phones: list[Interval]
    misfits: list[Misfit]

    def without(self, stretches: Sequence[Misfit]) -> "Alignment":
        """Less the words that touch these stretches, and their phones."""
        lost = [
            w for w in self.words if any(w.start < s.end and s.start < w.end for s in stretches)
        ]

        def kept(intervals: list[Interval]) -> list[Interval]:
            return [i for i in intervals if not any(w.start <= i.start < w.end for w in lost)]

        return Alignment(kept(self.words), kept(self.phones), self.misfits)


class _Word(NamedTuple):
    text: str
    first: int
    stop: int


class Aligner:
    """`dictionary` is a file of pronunciations, which are added to those of CMUdict."""

    def __init__(self, dictionary: PathLike | None = None) -> None:
        require_extra("align", ("pocketsphinx",), "aligning phones")
        from pocketsphinx import Decoder

        # Scores are relative to each frame's best state, so two searches must both see all states.
        self._decoder = Decoder(
            lm=None, loglevel="FATAL", bestpath=False, compallsen=True,
            beam=_BEAM, wbeam=_BEAM, pbeam=_BEAM,
        )  # fmt: skip
        for word, phones in read_dictionary(dictionary) if dictionary else ():
            self._add(word, phones)
        self._decoder.add_allphone_file("any phones")

    def knows(self, word: str) -> bool:
        """Whether it has a pronunciation for a word in lower case."""
        phones_of = self._decoder.lookup_word
        if not phones_of(word) and (phones := derived_phones(word, phones_of)):
            self._add(word, phones)
        return bool(phones_of(word))

    def align(self, transcript: Transcript, samples: Floats) -> Alignment:
        """Align to 16 kHz sound, and refuse a transcript that is not what it says.

        If only a small part is not, as at a laugh in a long talk, that part is left out.
        """
        advice = "it must hold all that is said, and no more, in clear English speech"
        if (found := self._best_path(transcript, samples)) is None:
            raise InputError(f"{transcript.path}: does not fit the sound; {advice}")
        spoken_seconds = sum(word.end - word.start for word in found.words)
        if sum(m.loss for m in found.misfits) > ALIGNMENT.most_loss_a_second * spoken_seconds:
            places = _places(found.misfits)
            raise InputError(f"{transcript.path}: does not fit the sound {places}; {advice}")
        wrong = [misfit for misfit in found.misfits if misfit.loss > ALIGNMENT.wrong_loss]
        if wrong:
            message = "%s: does not fit the sound %s, so those words are left out"
            logger.warning(message, transcript.path, _places(wrong))
        if doubtful := [misfit for misfit in found.misfits if misfit not in wrong]:
            message = "%s: fits the sound poorly %s; check the words and their boundaries there"
            logger.warning(message, transcript.path, _places(doubtful))
        return found.without(wrong)

    def _best_path(self, transcript: Transcript, samples: Floats) -> Alignment | None:
        """However badly it fits. None if the sound ends before the words can."""
        sound = _as_integers(samples)
        if not (said := self._find_words(transcript.readings, sound)):
            return None
        words, phones, losses = [], [], np.zeros(len(sound) // _HOP + 1)
        for first, stop, texts in _chunks(said, len(losses)):
            part = sound[first * _HOP : stop * _HOP]
            if len(part) < len(sound) and not self._find_words([[(t,)] for t in texts], part):
                return None
            self._decoder.set_alignment()
            self._decode(part)
            for word in self._decoder.get_alignment():
                if text := _spelling(word.name):
                    words.append(_interval(text, word, first))
                    phones += [_interval(phone.name, phone, first) for phone in word]
                for phone in word:
                    frames = np.s_[first + phone.start : first + phone.start + phone.duration]
                    losses[frames] -= phone.score / phone.duration
            self._decoder.activate_search("any phones")
            self._decode(part)
            for free in self._decoder.seg():
                frames = np.s_[first + free.start_frame : first + free.end_frame + 1]
                losses[frames] += math.log(free.ascore, 1.0001) / len(losses[frames])
        return Alignment(words, phones, sorted(_misfits(_NATS_A_SCORE * losses)))

    def _add(self, word: str, phones: str) -> None:
        names = (f"{word}({number})" if number > 1 else word for number in count(1))
        free = next(name for name in names if not self._decoder.lookup_word(name))
        self._decoder.add_word(free, phones, update=False)

    def _find_words(
        self, readings: Sequence[Sequence[Sequence[str]]], sound: np.ndarray
    ) -> list[_Word]:
        """The sound chooses among each word's readings and pronunciations, and adds the pauses."""
        arcs: list[tuple[int, int, float, str]] = []
        inner = count(len(readings) + 1)
        for place, ways in enumerate(readings):
            for way in ways:
                states = pairwise([place, *(next(inner) for _ in way[1:]), place + 1])
                arcs += [(*pair, 1.0, word) for pair, word in zip(states, way, strict=True)]
        self._decoder.add_fsg("words", self._decoder.create_fsg("words", 0, len(readings), arcs))
        self._decoder.activate_search("words")
        self._decode(sound)
        segments = self._decoder.seg() if self._decoder.hyp() else ()
        found = (_Word(_spelling(s.word), s.start_frame, s.end_frame + 1) for s in segments)
        return [word for word in found if word.text]

    def _decode(self, sound: np.ndarray) -> None:
        self._decoder.reinit_feat()  # or the noise level of one video would carry into the next
        self._decoder.start_utt()
        self._decoder.process_raw(sound.tobytes(), full_utt=True)
        self._decoder.end_utt()


def _as_integers(samples: Floats) -> np.ndarray:
    """With faint noise, since the model has never heard perfect silence."""
    noise = np.random.default_rng(0).normal(0, 1, len(samples))
    return (_PEAK_LEVEL * samples / np.abs(samples).max() + noise).round().astype(np.int16)


def _spelling(name: str) -> str:
    """Without the number of its pronunciation, as in `the(2)`. Empty for a pause or a noise."""
    return "" if name[0] in "<[" else name.partition("(")[0]


def _interval(label: str, entry: Any, first: int) -> Interval:
    start = first + entry.start
    return Interval(label, start / _FRAME_RATE, (start + entry.duration) / _FRAME_RATE)


def _chunks(words: Sequence[_Word], frames: int) -> Iterator[tuple[int, int, list[str]]]:
    """The first frame, the end and the words of each. They meet in the longest pauses."""
    cuts = [0, *_cuts(words, 0, len(words)), len(words)]
    edges = [0, *((words[k - 1].stop + words[k].first) // 2 for k in cuts[1:-1]), frames]
    for (first, stop), (low, high) in zip(pairwise(edges), pairwise(cuts), strict=True):
        yield first, stop, [word.text for word in words[low:high]]


def _cuts(words: Sequence[_Word], low: int, high: int) -> Iterable[int]:
    if high - low < 4 or words[high - 1].stop - words[low].first <= _CHUNK_FRAMES:
        return []
    margin = (high - low) // 4
    cut = max(range(low + margin, high - margin), key=lambda k: words[k].first - words[k - 1].stop)
    return [*_cuts(words, low, cut), cut, *_cuts(words, cut, high)]


def _misfits(losses: Floats) -> Iterator[Misfit]:
    """The runs of frames that lose most, beyond what a right transcript may lose."""
    parts = [(0, len(losses))]
    while parts:
        low, high = parts.pop()
        sums = np.r_[0, np.cumsum(losses[low:high] - ALIGNMENT.usual_loss)]
        stop = int((sums - np.minimum.accumulate(sums)).argmax())
        first = int(sums[: stop + 1].argmin())
        if (loss := float(sums[stop] - sums[first])) > ALIGNMENT.doubtful_loss:
            yield Misfit((low + first) / _FRAME_RATE, (low + stop) / _FRAME_RATE, loss)
            parts += [(low, low + first), (low + stop, high)]


def _places(misfits: Sequence[Misfit]) -> str:
    named = (f"{misfit.start:.1f} to {misfit.end:.1f} s" for misfit in misfits[:_MOST_NAMED])
    return "from " + ", ".join(named) + ", ..." * (len(misfits) > _MOST_NAMED)
