"""Run the papers' protocols on your data."""
