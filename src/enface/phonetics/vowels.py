"""Which of a tier's labels are vowels."""

import re

import numpy as np

from enface.core.arrays import Mask

_ARPABET = re.compile(r"(a[aehowxy]|e[hry]|i[hxy]|o[wy]|u[hwx])[012]?", re.IGNORECASE)
# With any marks of length and stress.
_IPA_OR_SAMPA = re.compile(
    "[\u02c8\u02cc\"%']?(?:[aeiouyAEIOUYVQ@{}&1236789\u00e6\u00f8\u0153\u0250-\u0252\u0254\u0258-\u025e"
    "\u0264\u0268\u026a\u026f\u0275\u0276\u0289\u028a\u028c\u028f][:~`\u02d0\u0300-\u036f]*){1,2}[jw]?"
)
_ARPABET_CONSONANTS = {"V", "Y", "Q", "y"}
"""Those that are vowels in SAMPA or the IPA."""


def vowels_among(labels: np.ndarray) -> Mask:
    """The labels are taken for ARPAbet unless one of them is a vowel that it does not have."""
    distinct = set(labels)
    arpabet = {label for label in distinct if _ARPABET.fullmatch(label)}
    others = {label for label in distinct - arpabet if _IPA_OR_SAMPA.fullmatch(label)}
    has_stress_marks = any(label[-1].isdigit() for label in arpabet)
    if has_stress_marks or others <= _ARPABET_CONSONANTS:
        others = set()
    return np.array([label in arpabet or label in others for label in labels], bool)
