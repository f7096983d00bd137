"""Inference of a new study's params.yaml from its table."""
