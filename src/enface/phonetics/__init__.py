"""Lip measurements for phoneticians: tables, intervals, events and plots."""
