"""Checking that numbers were spelled in the language that is spoken."""

import re

from rapidfuzz import fuzz

from enface.text.alignment.readings import spellings
from enface.text.words import letters_in

_LEAST_LIKENESS_PERCENT = 80
_MAX_DIGITS = 15


def are_numbers_spelled(with_digits: str, spelled: str, language: str) -> bool:
    """Whether each number of one text is in the other, in any of that language's forms.

    When Whisper may write no digits, it sometimes writes the English word in their place.
    """
    letters = letters_in(spelled)
    for digits in re.findall(r"\d+", re.sub(r"(?<=\d)[., ](?=\d{3}\b)", "", with_digits)):
        forms = spellings(int(digits[:_MAX_DIGITS]), language)
        likeness = (fuzz.partial_ratio(letters_in(form), letters) for form in forms)
        if max(likeness, default=100) < _LEAST_LIKENESS_PERCENT:
            return False
    return True
