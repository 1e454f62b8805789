"""Whether one system scores better than another on the same clips, by more than noise."""

from typing import NamedTuple

import numpy as np
from scipy.stats import t as student_t

from enface.core.arrays import Floats, Ints

_CONFIDENCE = 0.95
# With five people or fewer, all can favour one system by chance more often than once in twenty.
_LEAST_PEOPLE = 6


class PairedDifference(NamedTuple):
    """The mean difference over the clips, and its 95% confidence interval if there is one."""

    mean: float
    low: float | None = None
    high: float | None = None

    @property
    def verdict(self) -> str:
        if self.low is None or self.high is None:
            return "too few people"
        return "better" if self.low > 0 else "worse" if self.high < 0 else "within noise"


def paired_difference(differences: Floats, people: Ints) -> PairedDifference:
    """One person's clips are alike, so the standard error is clustered by person."""
    mean = float(differences.mean())
    totals = np.bincount(np.unique(people, return_inverse=True)[1], differences - mean)
    if (count := len(totals)) < _LEAST_PEOPLE:
        return PairedDifference(mean)
    error = np.sqrt(count / (count - 1) * np.sum(totals**2)) / len(differences)
    reach = float(student_t.ppf((1 + _CONFIDENCE) / 2, count - 1) * error)
    return PairedDifference(mean, mean - reach, mean + reach)
