"""Readers that open each supported file format as a RawTable."""
