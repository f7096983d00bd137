"""Conversion of what earlier releases stored: models, params and stage scripts."""
