"""One cell of the table: a model's errors on one kind of view."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from enface.core.arrays import Image
from enface.datasets.example import Example
from enface.lipreading.api import lipread_mouths
from enface.lipreading.decoding import word_errors
from enface.lipreading.network import LipReader
from enface.lipreading.reader import Reader


@dataclass
class ErrorCounts:
    """For each clip, the errors and the number of words: in the sentence, and read one by one."""

    clips: int = 0
    sentences: list[tuple[int, int]] = field(default_factory=list)
    isolated: list[tuple[int, int]] = field(default_factory=list)
    confidences: list[float] = field(default_factory=list)

    def add(self, other: "ErrorCounts") -> None:
        self.clips += other.clips
        self.sentences += other.sentences
        self.isolated += other.isolated
        self.confidences += other.confidences

    def summary(self) -> dict[str, Any]:
        """Rates in percent, each with its standard error; None for what was not measured."""
        sentence_errors, sentence_se = error_rate(self.sentences)
        isolated_errors, isolated_se = error_rate(self.isolated)
        return {
            "clips": self.clips,
            "word_error_rate": sentence_errors,
            "word_error_rate_se": sentence_se,
            "isolated_accuracy": None if isolated_errors is None else 100 - isolated_errors,
            "isolated_accuracy_se": isolated_se,
            "confidence": float(np.mean(self.confidences)) if self.confidences else None,
        }


def count_errors(
    model: Reader, case: Example, views: Image, *, grammar: bool, greedy: bool
) -> ErrorCounts:
    """Read one clip, and count the errors."""
    counts = ErrorCounts(clips=1)
    if not isinstance(model, LipReader) or model.sentence_head is not None:
        reading = lipread_mouths(views, model=model, grammar=grammar, greedy=greedy)
        counts.sentences.append((word_errors(case.words, reading.text.split()), len(case.words)))
        counts.confidences.append(reading.confidence)
    is_isolated = case.timed or len(case.words) == 1
    if isinstance(model, LipReader) and model.word_head is not None and is_isolated:
        read = model.word_probabilities(views, case.timed).argmax(axis=1)
        wrong = sum(model.words[k] != word for k, word in zip(read, case.words, strict=True))
        counts.isolated.append((wrong, len(case.words)))
    return counts


def error_rate(counts: list[tuple[int, int]]) -> tuple[float | None, float | None]:
    """Errors for 100 words, and the standard error with clips, not words, as the samples."""
    if not counts:
        return None, None
    errors, words = np.array(counts).T
    rate = errors.sum() / words.sum()
    return float(100 * rate), float(100 * np.linalg.norm(errors - rate * words) / words.sum())
