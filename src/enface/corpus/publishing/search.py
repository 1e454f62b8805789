"""A label in the form in which it is searched: whole words, however they were typed."""

import re
import unicodedata

from enface.text.words import split_words

_APOSTROPHES = re.compile("[\u2018\u2019\u02bc\u0060\u00b4\u2032]")
# Thai, Lao, Burmese, Khmer, Japanese and Chinese put no spaces between words.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
# Those of Latin, Greek and Cyrillic letters. In other scripts, such a mark is often a vowel.
_ACCENTS = re.compile("[\u0300-\u036f]")
_ASCII_WORD = re.compile(r"[a-z0-9]+(?:'[a-z0-9]+)*")


def searchable(text: str) -> str:
    """Its words with a space on each side. A label has a phrase if it holds the phrase's form."""
    if text.isascii():  # several times faster
        words = _ASCII_WORD.findall(text.lower().replace("`", "'"))
    else:
        text = unicodedata.normalize("NFKD", _APOSTROPHES.sub("'", text).casefold())
        text = unicodedata.normalize("NFC", _ACCENTS.sub("", text))
        words = list(split_words(_UNSPACED.sub(r" \g<0> ", text)))
    return f" {' '.join(words)} " if words else ""
