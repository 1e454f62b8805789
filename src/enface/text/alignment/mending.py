"""Aligning a text to its sound, and choosing between it and a second text wherever they differ."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from rapidfuzz.distance import Levenshtein

from enface.text.alignment.ctc import FRAME_SECONDS, LetterCosts, fit_words, letters_of, text_cost
from enface.text.alignment.readings import Token
from enface.text.alignment.rules import ALIGNMENT
from enface.text.words import TimedWord, joined, split_words

LEAST_TEXT_SCORE = 0.8
_LEAST_CERTAINTY = 0.5  # of Whisper's, which counts as that score
_PART_SECONDS = 4.0
"""A long text is aligned in parts of about this length, which end where both texts agree."""
_LARGEST_PART = 3000 * 250
"""In frames times words. Two texts that do not agree for over a minute are not of one sound."""
_LEAD_SECONDS = 0.04  # a letter's peak comes so long after its sound begins
_TAIL_SECONDS = 0.08  # and the last one's so long before the word ends
_NATS_PER_LETTER = 4.0  # at this cost, a word's score is 1/e


@dataclass(frozen=True)
class SpokenToken:
    """A `token`, the `reading` in which it was said, and the `words` of that with their times."""

    token: Token
    reading: str
    words: tuple[TimedWord, ...]

    def shifted(self, seconds: float) -> "SpokenToken":
        return replace(self, words=tuple(word.shifted(seconds) for word in self.words))


@dataclass(frozen=True)
class Alignment:
    """A text as it was said.

    `score` is from 0 to 1, by the stretch that fits worst. `mended` counts the places at which the
    second text's words were taken in place of the first's.
    """

    spoken: tuple[SpokenToken, ...] = ()
    score: float = 0.0
    mended: int = 0

    @property
    def text(self) -> str:
        return joined(own.reading for own in self.spoken)

    @property
    def words(self) -> tuple[TimedWord, ...]:
        return tuple(word for own in self.spoken for word in own.words)


@dataclass(frozen=True)
class _Option:
    token: Token | None
    reading: str = ""
    is_mending: bool = False

    @property
    def handicap(self) -> float:
        """By how many nats it must fit better than the given word."""
        if not self.is_mending:
            return 0.0
        return ALIGNMENT.head_start if self.token else ALIGNMENT.dropping_head_start


@dataclass
class _Slot:
    """A place in the text. The first option is the given one, and `rival` is the second text's."""

    options: list[_Option]
    rival: int = 0
    is_agreed: bool = False
    chosen: int = field(default=0, init=False)

    @property
    def option(self) -> _Option:
        return self.options[self.chosen]


def align(
    given: Sequence[Token],
    costs: LetterCosts,
    heard: Sequence[SpokenToken] = (),
    *,
    may_mend: bool = True,
) -> Alignment:
    """Choose the readings of the `given` tokens by the sound, and time their words.

    Where they differ from what was `heard`, the sound chooses between the two, if it `may_mend`.
    """
    spoken, excesses, mended, may_mend = [], [], 0, may_mend and bool(heard)
    for blocks, frames in _parts(given, heard, len(costs), may_mend=may_mend):
        own = costs[frames]
        slots = [slot for block in blocks for slot in block]
        if len(own) * len(slots) > _LARGEST_PART:
            return _unaligned(given)
        for block in blocks:
            _choose(block, slots, own)
        said = [slot for slot in slots if slot.option.token and slot.option.reading]
        mended += sum(slot.option.is_mending for slot in slots)
        timed = _timed(said, own, frames.start * FRAME_SECONDS)
        if timed is None:  # nobody could say it in the time
            return _unaligned(given)
        spoken += timed[0]
        excesses += timed[1]
    return Alignment(tuple(spoken), misfit_score(excesses), mended)


def _unaligned(given: Sequence[Token]) -> Alignment:
    return Alignment(tuple(SpokenToken(t, t.likeliest, ()) for t in given))


def misfit_score(excesses: Sequence[float]) -> float:
    """From each word's cost beyond its allowance: by the run of words whose sum is largest."""
    runs = itertools.accumulate(excesses, lambda run, excess: max(run + excess, 0), initial=0.0)
    return round(LEAST_TEXT_SCORE ** (max(runs) / ALIGNMENT.misfit_limit), 3)


def score_of_certainty(certainty: float) -> float:
    """For Whisper's own words where there is no aligner, from the usual probability of one."""
    doubt = (1 - certainty) * (1 - LEAST_TEXT_SCORE) / (1 - _LEAST_CERTAINTY)
    return round(min(1 - doubt, 1), 3)


def differences(
    given: Sequence[Token], heard: Sequence[SpokenToken]
) -> Iterator[tuple[slice, slice, bool]]:
    """Corresponding runs of both, and whether they agree."""
    steps = Levenshtein.opcodes([token.key for token in given], [own.token.key for own in heard])
    for is_equal, group in itertools.groupby(steps, lambda step: step.tag == "equal"):
        first, *_, last = 2 * list(group)
        yield slice(first.src_start, last.src_end), slice(first.dest_start, last.dest_end), is_equal


def _parts(
    given: Sequence[Token], heard: Sequence[SpokenToken], frames: int, *, may_mend: bool
) -> Iterator[tuple[list[list[_Slot]], slice]]:
    """Each part's blocks of slots, and its frames. A block is one run in which the texts differ."""
    blocks: list[list[_Slot]] = []
    first = 0
    for own, other, is_equal in differences(given, heard):
        if not is_equal:
            blocks.append(_rival_slots(given[own], heard[other] if may_mend else None))
            continue
        before: tuple[TimedWord, ...] = ()
        for token, spoken in zip(given[own], heard[other], strict=True):
            if before and spoken.words:
                edge = round((before[-1].end + spoken.words[0].start) / 2 / FRAME_SECONDS)
                if min(edge - first, frames - edge) * FRAME_SECONDS > _PART_SECONDS:
                    yield blocks, slice(first, edge)
                    blocks, first = [], edge
            options = _options(token) + [_Option(token, spoken.reading)] * may_mend
            blocks.append([_Slot(_distinct(options), is_agreed=True)])
            before = spoken.words
    yield blocks, slice(first, frames)


def _rival_slots(given: Sequence[Token], heard: Sequence[SpokenToken] | None) -> list[_Slot]:
    if heard is None:
        return [_Slot(_options(token)) for token in given]
    slots = []
    for token, spoken in itertools.zip_longest(given, heard):
        options = _options(token) if token else [_Option(None)]
        is_mending = not (token and token.is_optional)
        rival = (
            _Option(spoken.token, spoken.reading, True) if spoken else _Option(None, "", is_mending)
        )
        nothing = [_Option(None, "", is_mending=True)] * (len(given) != len(heard))
        slots.append(_Slot([*options, rival, *nothing], rival=len(options)))
    return slots


def _options(token: Token) -> list[_Option]:
    readings = [_Option(token, reading) for reading in token.readings or (token.written,)]
    return readings + [_Option(None)] * token.is_optional


def _distinct(options: list[_Option]) -> list[_Option]:
    """The first of those that have the same letters."""
    return list({letters_of(option.reading): option for option in options[::-1]}.values())[::-1]


def _choose(block: Sequence[_Slot], slots: Sequence[_Slot], costs: LetterCosts) -> None:
    """Start from each text's words in turn, and change one slot at a time while that helps."""
    if all(len(slot.options) == 1 for slot in block):
        return

    def total(choices: Sequence[int]) -> float:
        for slot, choice in zip(block, choices, strict=True):
            slot.chosen = choice
        handicap = max(slot.option.handicap for slot in block)
        return handicap + text_cost(costs, [slot.option.reading for slot in slots])

    results = []
    for start in dict.fromkeys([(0,) * len(block), tuple(slot.rival for slot in block)]):
        choices = list(start)
        for place, slot in 2 * list(enumerate(block)):
            trials = (
                [*choices[:place], k, *choices[place + 1 :]] for k in range(len(slot.options))
            )
            choices = min(trials, key=total)
        results.append(choices)
    total(min(results, key=total))


def _timed(
    said: Sequence[_Slot], costs: LetterCosts, start: float
) -> tuple[list[SpokenToken], list[float]] | None:
    """The chosen readings with their times, and each word's cost beyond its allowance."""
    each = [(slot, word) for slot in said for word in split_words(slot.option.reading)]
    fits = fit_words(costs, [word for _, word in each])
    if fits is None:
        return None
    starts = np.maximum(np.array([fit.first for fit in fits]) * FRAME_SECONDS - _LEAD_SECONDS, 0)
    stops = np.array([fit.stop for fit in fits]) * FRAME_SECONDS
    starts[1:] = np.maximum(starts[1:], stops[:-1])
    ends = np.minimum(stops + _TAIL_SECONDS, [*starts[1:], len(costs) * FRAME_SECONDS][: len(fits)])
    words: dict[int, list[TimedWord]] = {id(slot): [] for slot in said}
    excesses = [] if fits else [text_cost(costs, [])]
    for (slot, word), fit, first, last in zip(each, fits, starts, ends, strict=True):
        letters = max(len(letters_of(word)), 1)
        score = round(math.exp(-fit.cost / letters / _NATS_PER_LETTER), 3)
        span = round(start + float(first), 3), round(start + float(max(last, first + 0.001)), 3)
        words[id(slot)].append(TimedWord(word, *span, score))
        allowance = (
            ALIGNMENT.agreed_letter_allowance if slot.is_agreed else ALIGNMENT.letter_allowance
        )
        excesses.append(fit.cost - allowance * letters)
    spoken = [
        SpokenToken(slot.option.token, slot.option.reading, tuple(words[id(slot)]))
        for slot in said
        if slot.option.token
    ]
    return spoken, excesses
