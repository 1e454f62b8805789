"""The face hallucination paper's experiments: its baselines, tuned, beside our methods."""

from enface.evaluation.hallucination.contestants import METHODS
from enface.evaluation.hallucination.protocol import Score, evaluate_hallucination

__all__ = ["METHODS", "Score", "evaluate_hallucination"]
