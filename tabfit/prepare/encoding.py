"""Stateless feature encoding: one-hot columns for data.labels, and datetime features."""

import pandas as pd

from tabfit.core.schema import Column, normalize_name
from tabfit.prepare.datetime_features import DATETIME_FEATURES, compute_datetime_features


def get_encoded_names(column: Column) -> list[str]:
    """Return the names of the columns that `encode_rows` produces for `column`."""
    if column.role == "date":
        return [f"{column.name} {suffix}" for suffix in DATETIME_FEATURES]
    return list(dict.fromkeys(column.value_labels.values())) or [column.name]


def encode_rows(rows: pd.DataFrame, features: list[Column]) -> pd.DataFrame:
    """Encode each row independently of the others.

    A categorical column without value labels remains a string column, because its categories are
    fitted on the training rows.
    """
    encoded: dict[str, pd.Series] = {}
    for column in features:
        values = rows[column.name]
        if column.role == "date":
            outputs = compute_datetime_features(values)
        elif column.value_labels:
            value_labels = map_value_labels(values, column)
            outputs = [(value_labels == name).astype(float) for name in get_encoded_names(column)]
        else:
            outputs = [values.str.lower() if column.role == "text" else values]
        encoded.update(zip(get_encoded_names(column), outputs, strict=True))
    return pd.DataFrame(encoded, copy=False)


def decode_rows(rows: pd.DataFrame, features: list[Column]) -> pd.DataFrame:
    """Convert encoded rows back to one column per feature. Dates become days since 1970."""
    decoded = {}
    for column in features:
        names = get_encoded_names(column)
        decoded[column.name] = rows[names[0]]
        if column.value_labels:
            one_hot = rows[names]
            decoded[column.name] = one_hot.idxmax(axis=1).where(one_hot.any(axis=1)).astype(str)
    return pd.DataFrame(decoded, copy=False)


def map_value_labels(values: pd.Series, column: Column) -> pd.Series:
    """Map each value, given as a code or as its label, to the label. Others become missing."""
    labels_by_key = {
        normalize_name(label): label for label in column.value_labels.values()
    } | column.value_labels
    return values.map(
        {value: labels_by_key.get(normalize_name(value)) for value in values.dropna().unique()}
    )
