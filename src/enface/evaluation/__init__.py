"""Metrics, baselines and the papers' protocols."""
