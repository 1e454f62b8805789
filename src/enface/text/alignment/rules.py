"""The tuned values of aligning labels. Costs are in nats. `benchmarks/labels.py` scores them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class AlignmentRules:
    head_start: float = 7.0
    """By how much another word must fit the sound better, to replace one that was given.

    It counts once for a run of words, or half a phrase would be mended.
    """
    dropping_head_start: float = 25.0
    """The margin needed to drop a given word. It is high, as both models miss a mumbled one."""
    wrong_letter_cost: float = 5.0
    """Without an aligner, the cost of a letter unlike Whisper's. About two words may differ."""
    letter_allowance: float = 1.0
    """The cost of a letter that is put down to the model's own mishearing."""
    agreed_letter_allowance: float = 5.0
    """The same in a word that the given text and Whisper agree on."""
    misfit_limit: float = 45.0
    """The cost beyond those allowances at which a stretch gives a label a score of 0.8."""
    least_shared: float = 0.3
    """A given text of which Whisper hears a smaller share is some other text."""
    most_mended: float = 0.4
    """An utterance that needs a larger share of its words mended gets Whisper's label."""
    least_likeness: float = 0.55
    """The similarity of spelling that is needed to find a misheard utterance in a text."""


ALIGNMENT = AlignmentRules()
