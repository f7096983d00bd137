"""Scores, significance, error analysis and drift."""
