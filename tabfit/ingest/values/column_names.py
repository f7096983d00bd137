"""Tokenization of column names."""

import re

from tabfit.core.schema import normalize_name


def tokenize_name(name: str) -> list[str]:
    """Split a column name into lowercase words: `OrderID` and `order_id` give order and id."""
    spaced_name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return re.findall(r"[^\W_]+|[%#]", normalize_name(spaced_name))
