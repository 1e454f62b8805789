"""The face hallucination paper's experiments: its baselines, tuned, beside our solvers."""
