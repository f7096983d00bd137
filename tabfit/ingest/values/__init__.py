"""Parsers for numbers, dates, durations and categories in their common text formats."""
