"""Checking that numbers were spelled in the language that is spoken."""

import re

from rapidfuzz import fuzz
from unicode_rbnf import RbnfEngine

from enface.text.words import split_words

_LEAST_LIKENESS_PERCENT = 80
_MAX_DIGITS = 15


def are_numbers_spelled(with_digits: str, spelled: str, language: str) -> bool:
    """Whether each number of one text is in the other, in any of that language's forms.

    When Whisper may write no digits, it sometimes writes the English word in their place.
    """
    if language not in RbnfEngine.get_supported_languages():
        return True
    engine, letters = RbnfEngine.for_language(language), "".join(split_words(spelled))
    for digits in re.findall(r"\d+", re.sub(r"(?<=\d)[., ](?=\d{3}\b)", "", with_digits)):
        forms = engine.format_number(int(digits[:_MAX_DIGITS]), ruleset_names=list(engine.rulesets))
        words = (
            "".join(split_words(form.replace("\xad", "")))
            for form in forms.text_by_ruleset.values()
        )
        if all(fuzz.partial_ratio(word, letters) < _LEAST_LIKENESS_PERCENT for word in words):
            return False
    return True
