"""Target leakage in a new table, reported as errors with suggested fixes."""

import pandas as pd

from tabfit.core.schema import Schema
from tabfit.ingest.errors import FixableDataError, SuggestedFix
from tabfit.ingest.values.column_names import tokenize_name
from tabfit.prepare.encoding import encode_rows, get_encoded_names
from tabfit.prepare.leaks import describe_leak, find_leaking_features


def collect_leakage_errors(schema: Schema, rows: pd.DataFrame) -> list[FixableDataError]:
    """Return an error for each formula that computes the target from numeric and date features.

    Each search excludes the leaking features that the previous searches found.
    """
    columns = [column for column in schema.features if column.role in ("number", "date")]
    features = encode_rows(rows, columns)
    column_by_feature = {
        feature: column.source_column or column.name
        for column in columns
        for feature in get_encoded_names(column)
    }
    errors = []
    while formula_features := find_leaking_features(
        features, rows[schema.target], schema.allow_leakage
    ):
        formula_columns = tuple(dict.fromkeys(column_by_feature[name] for name in formula_features))
        leaking_columns = _select_leaking_columns(formula_columns, schema)
        errors.append(
            FixableDataError(
                f"{describe_leak(schema.target, list(formula_columns))}, which is target leakage "
                "unless these columns are known at prediction time",
                SuggestedFix("ignore", leaking_columns),
                SuggestedFix("trusted", formula_columns),
            )
        )
        leaking_features = [
            name for name in formula_features if column_by_feature[name] in leaking_columns
        ]
        features = features.drop(columns=leaking_features)
    return errors


def _select_leaking_columns(formula_columns: tuple[str, ...], schema: Schema) -> tuple[str, ...]:
    """Select the columns of a formula that the user should ignore.

    Prefer names that share a word with the target: price_per_m2 and not area, for the target price.
    Otherwise select all, or only the first if no feature would remain.
    """
    target_words = set(tokenize_name(schema.target))
    related_columns = tuple(
        name for name in formula_columns if target_words & set(tokenize_name(name))
    )
    if related_columns:
        return related_columns
    return formula_columns if len(formula_columns) < len(schema.features) else formula_columns[:1]
