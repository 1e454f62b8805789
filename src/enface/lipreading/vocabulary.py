"""Transcripts as words, the units that the sentence head scores, and grammars of slots."""

from collections.abc import Sequence

from enface.text.words import Words

BLANK = 0
SPACE = " "
MAX_GRAMMAR_WORDS = 500
# With fewer sentences than this for each word of a slot, a pattern may be chance.
_SENTENCES_A_WORD = 4


def find_grammar(sentences: Sequence[Words]) -> list[list[str]]:
    """The words of each position, if all sentences are equally long and no word changes place."""
    if len({len(sentence) for sentence in sentences}) != 1 or len(sentences[0]) < 2:
        return []
    slots = [sorted(set(column)) for column in zip(*sentences, strict=True)]
    sizes = [len(slot) for slot in slots]
    is_disjoint = len(set().union(*slots)) == sum(sizes) <= MAX_GRAMMAR_WORDS
    return slots if is_disjoint and len(sentences) >= _SENTENCES_A_WORD * max(sizes) else []


class Vocabulary:
    """Units numbered from 1, after CTC's blank: whole words or, if `spelled`, characters.

    `slots` has the numbers of the words that the grammar allows at each place in a sentence.
    """

    def __init__(
        self, units: Sequence[str], spelled: bool = False, grammar: Sequence[Sequence[str]] = ()
    ) -> None:
        self.units, self.spelled = list(units), spelled
        self.numbers = {unit: number for number, unit in enumerate(units, 1)}
        self.slots = [[self.numbers[word] for word in slot] for slot in grammar]

    def pieces(self, words: Words) -> Sequence[str]:
        return SPACE.join(words) if self.spelled else words

    def encode(self, words: Words) -> list[int]:
        """The numbers of a sentence's units, leaving out unknown ones."""
        return [self.numbers[piece] for piece in self.pieces(words) if piece in self.numbers]

    def covers(self, words: Words) -> bool:
        return all(piece in self.numbers for piece in self.pieces(words))

    def allows(self, words: Words) -> bool:
        """Whether a sentence follows the grammar."""
        return len(words) == len(self.slots) and all(
            self.numbers.get(word) in slot for word, slot in zip(words, self.slots, strict=True)
        )
