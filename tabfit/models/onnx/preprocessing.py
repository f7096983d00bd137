"""Build the encoding and preprocessing of raw columns from ONNX nodes."""

from dataclasses import dataclass, field

import numpy as np

from tabfit.core.schema import Column, Schema, normalize_name
from tabfit.ingest.values.missing import MISSING_CATEGORY_TOKENS
from tabfit.models.onnx.datetime_features import build_datetime_features
from tabfit.models.onnx.graph import Graph, Tensor, concat_columns
from tabfit.prepare.categorical import MISSING_CATEGORY, CategoricalEncoder
from tabfit.prepare.encoding import get_encoded_names
from tabfit.prepare.numeric import NumericEncoder
from tabfit.prepare.preprocessing import Preprocessor
from tabfit.prepare.text import TextEncoder

INPUT_DESCRIPTIONS = {
    "number": "float64, NaN for a missing value",
    "date": "float64 Unix seconds, NaN for a missing value",
    "category": "string, empty for a missing value",
    "text": "string in lower case, empty for a missing value",
}
UNKNOWN_CODE = -1  # as an index, it selects the last entry of a lookup table
UNUSED_CODE = -2  # matches no row

# One source column's part of the z-scores, before standardization, and of the unscaled values.
ColumnFeatures = tuple[list[Tensor], list[Tensor]]


@dataclass
class PreprocessingBuilder:
    """Declare the graph's inputs, one vector per raw column, and build the features from them."""

    graph: Graph
    schema: Schema
    derived_names: list[str]  # the columns that add_features creates
    input_descriptions: dict[str, str] = field(default_factory=dict)
    _inputs: dict[str, Tensor] = field(default_factory=dict)

    def build_features(
        self, preprocessor: Preprocessor, features: list[Column]
    ) -> tuple[Tensor, Tensor]:
        """Return the float32 z-scores and the float64 unscaled values."""
        inputs = []
        values = []
        columns = preprocessor.select_fitted_columns(features)
        for column, encoder in zip(columns, preprocessor.encoders, strict=True):
            if isinstance(encoder, CategoricalEncoder):
                column_inputs, column_values = self._encode_categorical(column, encoder)
            elif column.value_labels:
                column_inputs, column_values = self._encode_declared_categories(column)
            else:
                column_inputs, column_values = self._encode_numeric(column, encoder)
            inputs += column_inputs
            values += column_values
        stds = np.array(preprocessor.stds)
        z_scores = (concat_columns(inputs) - preprocessor.means) / np.where(stds > 0, stds, np.inf)
        return z_scores.cast(np.float32), concat_columns(values)

    def declare_input(self, name: str, role: str, derived_by: str = "") -> Tensor:
        """Return the graph input `name`, adding it on first use.

        `derived_by` names the Python code that computes an input which is not a source column.
        """
        if name not in self._inputs:
            dtype = object if role in ("category", "text") else np.float64
            self._inputs[name] = self.graph.add_input(name, dtype, ["rows"])
            if not derived_by and name in self.derived_names:
                derived_by = "add_features"
            suffix = f"; derived, by {derived_by}" if derived_by else ""
            self.input_descriptions[name] = INPUT_DESCRIPTIONS[role] + suffix
        return self._inputs[name]

    def _build_category_codes(
        self, column: Column, category_codes: dict[str, int], missing_code: int
    ) -> Tensor:
        """Map the column's strings to codes of shape (rows, 1).

        ONNX cannot fold case without a locale, so the mapping lists the common case variants.
        """
        missing_tokens = [*MISSING_CATEGORY_TOKENS, *self.schema.missing_tokens, "NaN"]
        exact_codes = dict.fromkeys(missing_tokens, missing_code) | category_codes
        case_variant_codes = {
            variant: code
            for text, code in exact_codes.items()
            if not column.case_sensitive
            for variant in (normalize_name(text), text.upper(), text.title(), text.capitalize())
        }
        float_codes = {f"{text}.0": code for text, code in exact_codes.items() if text.isdigit()}
        mapping = case_variant_codes | float_codes | exact_codes
        codes = self.declare_input(column.name, column.role).apply_op(
            "LabelEncoder",
            output_dtype=np.int64,
            domain="ai.onnx.ml",
            keys_strings=list(mapping),
            values_int64s=list(mapping.values()),
            default_int64=UNKNOWN_CODE,
        )
        return codes.reshape(-1, 1)

    def _encode_categorical(self, column: Column, encoder: CategoricalEncoder) -> ColumnFeatures:
        """Build the one-hot columns, the code, the target encoding and any text features."""
        category_codes = {category: code for code, category in enumerate(encoder.target_encodings)}
        is_merged = self.schema.split_version.merges_missing_categories
        missing_tokens = column.na_categories if is_merged else []
        missing_category = missing_tokens[0] if missing_tokens else MISSING_CATEGORY
        missing_code = category_codes.get(missing_category, UNKNOWN_CODE)
        codes = self._build_category_codes(
            column, category_codes | dict.fromkeys(missing_tokens, missing_code), missing_code
        )

        frequent_codes = [
            UNUSED_CODE if category is None else category_codes.get(category, UNUSED_CODE)
            for category in encoder.frequent_categories
        ]
        one_hot = []
        if frequent_codes:
            one_hot.append(codes.apply_predicate("Equal", frequent_codes).cast(np.float64))

        code_table = [
            np.nan if category == MISSING_CATEGORY else code
            for category, code in category_codes.items()
        ]
        code_values = self.graph.add_constant([*code_table, np.nan], np.float64).take(codes)

        numeric_features = []
        if encoder.use_target_encoding:
            target_encodings = self.graph.add_constant(
                [*encoder.target_encodings.values(), 0], np.float64
            )
            numeric_features.append(target_encodings.take(codes))
        if isinstance(encoder, TextEncoder):
            numeric_features += [
                self.declare_input(name, "number", "the text encoder").reshape(-1, 1)
                for name in encoder.embedding_names
            ]
        return [*one_hot, *numeric_features], [code_values, *numeric_features]

    def _encode_declared_categories(self, column: Column) -> ColumnFeatures:
        """One-hot encode a column of data.labels, given by raw value or by category name."""
        category_codes = {name: code for code, name in enumerate(get_encoded_names(column))}
        raw_value_codes = {
            value: category_codes[name] for value, name in column.value_labels.items()
        }
        codes = self._build_category_codes(column, category_codes | raw_value_codes, UNKNOWN_CODE)
        one_hot = codes.apply_predicate("Equal", list(category_codes.values())).cast(np.float64)
        code_values = codes.cast(np.float64).replace_where(codes.apply_predicate("Less", 0), np.nan)
        return [one_hot], [code_values]

    def _encode_numeric(self, column: Column, encoder: NumericEncoder) -> ColumnFeatures:
        """Mask sentinel values and outliers, expand a date, and impute missing values."""
        values = self.declare_input(column.name, column.role).reshape(-1, 1)
        if column.name not in self.derived_names:
            for sentinel in _parse_numeric_tokens(self.schema.missing_tokens):
                values = values.replace_where(values.apply_predicate("Equal", sentinel), np.nan)
        if encoder.outlier_bounds:
            for op_type, bound in zip(("Less", "Greater"), encoder.outlier_bounds, strict=True):
                values = values.replace_where(values.apply_predicate(op_type, bound), np.nan)
        missing_mask = values.apply_predicate("IsNaN")
        if column.role == "date":
            values = concat_columns(build_datetime_features(values))
        if encoder.disabled_names:
            unused_mask = [name in encoder.disabled_names for name in encoder.fill_values]
            values = values.replace_where(self.graph.add_constant(unused_mask, np.bool_), 0)
        fill_values = list(encoder.fill_values.values())
        inputs = [values.replace_where(values.apply_predicate("IsNaN"), fill_values)]
        if encoder.add_missing_indicator:
            inputs.append(missing_mask.cast(np.float64))
        return inputs, [values]


def _parse_numeric_tokens(tokens: list[str]) -> list[float]:
    """Return the values of the tokens that are decimal literals, such as -999."""
    return [float(token) for token in tokens if token.lstrip("-").replace(".", "", 1).isdigit()]
