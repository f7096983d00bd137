"""Fitted models: their common interface, serialization, prediction intervals and export."""
