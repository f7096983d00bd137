"""The fitted transform from encoded rows to feature matrices."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import chain
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field

from tabfit.core.blocks import iter_row_blocks
from tabfit.core.numerics import get_core_count
from tabfit.core.parquet import TableLike
from tabfit.core.records import Record
from tabfit.core.schema import SPLIT_KEY, Column
from tabfit.prepare.categorical import CategoricalEncoder, compute_max_categories
from tabfit.prepare.column_encoder import EncoderOptions
from tabfit.prepare.encoding import get_encoded_names
from tabfit.prepare.feature_matrices import FeatureLayout, FeatureMatrices
from tabfit.prepare.numeric import NumericEncoder
from tabfit.prepare.statistics import compute_mean_and_std
from tabfit.prepare.text import TextEncoder
from tabfit.prepare.text_scores import fit_text_scores

# The concrete subclasses of ColumnEncoder. pydantic tells them apart by their stored fields.
AnyEncoder = NumericEncoder | TextEncoder | CategoricalEncoder
# By output name: out-of-fold values, in the fit rows, of an output that is fitted on the target.
CrossFitted = dict[str, np.ndarray]

MIN_ROW_COUNT_FOR_THREADS = 250_000
MAX_THREAD_COUNT = 4  # each thread allocates a few copies of its column
# The minimum scale of a binary input. Divided by its own standard deviation, a category with 2 rows
# in 10,000 would have a z-score of 70, where a network that rarely saw it would extrapolate badly.
MIN_INDICATOR_STD = 0.25


class Preprocessor(Record):
    """One `ColumnEncoder` per source column, and the training statistics of each input.

    An input that was constant in training has a standard deviation of 0, and always a z-score of 0.
    """

    encoders: Annotated[list[AnyEncoder], Field(alias="blocks")] = []
    means: list[float] = []
    stds: list[float] = []
    ranges: list[tuple[float, float]] = []
    # Whether outliers are treated as missing.
    mask_outliers: Annotated[bool, Field(alias="fenced")] = False

    @property
    def input_names(self) -> list[str]:
        """The name of each column of the z-scores."""
        return [name for encoder in self.encoders for name in encoder.input_names]

    @cached_property
    def layout(self) -> FeatureLayout:
        """The mapping from the output columns to the source columns."""
        column_indices = np.arange(len(self.encoders))
        input_counts = [len(encoder.input_names) for encoder in self.encoders]
        value_counts = [len(encoder.value_names) for encoder in self.encoders]
        value_source_indices = np.repeat(column_indices, value_counts)
        categorical_columns = column_indices[[encoder.is_categorical for encoder in self.encoders]]
        return FeatureLayout(
            source_names=[encoder.column for encoder in self.encoders],
            z_score_source_indices=np.repeat(column_indices, input_counts),
            value_source_indices=value_source_indices,
            value_names=[name for encoder in self.encoders for name in encoder.value_names],
            categorical_indices=np.searchsorted(value_source_indices, categorical_columns).tolist(),
        )

    def _map_inputs[T](self, function: Callable[[int, np.ndarray], T], rows: TableLike) -> list[T]:
        """Call `function(input_index, unscaled_input)` for each input, possibly in threads."""
        offsets = np.searchsorted(
            self.layout.z_score_source_indices, range(len(self.encoders))
        ).tolist()

        def map_column(column_index: int) -> list[T]:
            inputs = self.encoders[column_index].transform_to_inputs(rows)
            return [
                function(input_index, unscaled)
                for input_index, unscaled in enumerate(inputs, offsets[column_index])
            ]

        return list(chain(*_map_columns(map_column, len(self.encoders), len(rows))))

    def transform(self, rows: TableLike) -> FeatureMatrices:
        """Compute both feature matrices of the encoded `rows`."""
        return FeatureMatrices(
            self.transform_to_z_scores(rows), self.transform_to_values(rows), self.layout
        )

    def transform_to_z_scores(self, rows: TableLike) -> np.ndarray:
        """Compute the standardized matrix, with shape (rows, inputs)."""
        z_scores = np.zeros((len(self.means), len(rows)), np.float32)
        self._map_inputs(
            lambda index, unscaled: self._standardize_input(index, unscaled, out=z_scores[index]),
            rows,
        )
        return z_scores.T

    def transform_training_values(
        self, rows: TableLike, fit_indices: np.ndarray | slice, cross_fitted: CrossFitted
    ) -> np.ndarray:
        """Compute the unscaled matrix, with the `cross_fitted` outputs in the fit rows."""
        values = self.transform_to_values(rows)
        for name, value_column in zip(self.layout.value_names, values.T, strict=True):
            if name in cross_fitted:
                value_column[fit_indices] = cross_fitted[name]
        return values

    def transform_to_values(self, rows: TableLike) -> np.ndarray:
        """Compute the unscaled matrix, with shape (rows, values)."""
        values = np.empty((len(self.layout.value_names), len(rows)))
        outputs = chain.from_iterable(
            encoder.transform_to_values(rows) for encoder in self.encoders
        )
        for index, output in enumerate(outputs):
            values[index] = output
        return values.T

    def select_fitted_columns(self, features: list[Column]) -> list[Column]:
        """Return the `features` that have a fitted encoder."""
        return [column for column in features if column.name in self.layout.source_names]

    def get_non_text_mask(self) -> np.ndarray:
        """Return the mask of the inputs that do not come from a text column."""
        is_text_column = np.array([isinstance(encoder, TextEncoder) for encoder in self.encoders])
        return ~is_text_column[self.layout.z_score_source_indices]

    def get_scales(self) -> dict[str, tuple[float, float]]:
        """Return the mean and standard deviation of each input, by name."""
        return dict(zip(self.input_names, zip(self.means, self.stds, strict=True), strict=True))

    def fit_transform(
        self,
        rows: TableLike,
        features: list[Column],
        target: str,
        fit_indices: np.ndarray | slice = slice(None),
        *,
        shape_reference: Self | None = None,
        scale_reference: Self | None = None,
        with_values: bool = False,
    ) -> FeatureMatrices:
        """Fit on the rows at `fit_indices`, and transform all `rows`.

        In the fit rows, outputs that are computed from the target are cross-fitted.

        `shape_reference` provides only the number of inputs per column, so that all folds share one
        compiled shape. `scale_reference` provides its means, standard deviations and category
        order, so that its z-scores remain valid. The unscaled matrix takes twice the memory of the
        z-scores, so it has no columns unless `with_values` is true.
        """
        cross_fitted = self.fit_encoders(
            rows, features, target, fit_indices, shape_reference, scale_reference
        )
        z_scores = self.fit_standardize_inputs(rows, fit_indices, cross_fitted, scale_reference)
        values = np.empty((len(rows), 0))
        if with_values:
            values = self.transform_training_values(rows, fit_indices, cross_fitted)
        return FeatureMatrices(z_scores, values, self.layout)

    def fit_encoders(
        self,
        rows: TableLike,
        features: list[Column],
        target: str,
        fit_indices: np.ndarray | slice,
        shape_reference: Self | None = None,
        scale_reference: Self | None = None,
    ) -> CrossFitted:
        """Fit one encoder per feature. Return the cross-fitted outputs of the fit rows, by name."""
        y = rows[target].to_numpy()[fit_indices]
        keys = rows[SPLIT_KEY].to_numpy()[fit_indices]
        max_categories = compute_max_categories(
            [rows[column.name].iloc[fit_indices] for column in features if _has_strings(column)]
        )
        options = EncoderOptions(mask_outliers=self.mask_outliers, max_categories=max_categories)
        cross_fitted: CrossFitted = {}

        def fit_encoder(column_index: int) -> AnyEncoder:
            column = features[column_index]
            fit_rows = rows[get_encoded_names(column)].iloc[fit_indices]
            # A reference has the same encoder class at each index, which typing cannot express.
            reference: Any = shape_reference.encoders[column_index] if shape_reference else None
            encoder = _get_encoder_class(column).fit(fit_rows, column, y, options, reference)
            if scale_reference:
                reference = scale_reference.encoders[column_index]
                encoder.align_inputs(reference)
            cross_fitted.update(encoder.cross_fit_outputs(fit_rows, y, keys))
            return encoder

        self.encoders = _map_columns(fit_encoder, len(features), len(rows))
        return cross_fitted | fit_text_scores(self.encoders, rows, fit_indices, y, keys)

    def fit_standardize_inputs(
        self,
        rows: TableLike,
        fit_indices: np.ndarray | slice,
        cross_fitted: CrossFitted,
        scale_reference: Self | None = None,
        on_input: Callable[[int, np.ndarray], object] | None = None,
    ) -> np.ndarray:
        """Fit `means`, `stds` and `ranges`, and compute the z-scores of `rows` in the same pass.

        `on_input` is called, possibly in threads, with each input's index and unscaled fit rows.
        """
        names = self.input_names
        std_multipliers = {
            name: multiplier
            for encoder in self.encoders
            for name, multiplier in encoder.std_multipliers.items()
        }
        indicator_names = set(names) - set(self.layout.value_names)
        reference_scales = scale_reference.get_scales() if scale_reference else {}
        self.means = [0.0] * len(names)
        self.stds = [0.0] * len(names)
        z_scores = np.zeros((len(names), len(rows)), np.float32)

        def fit_input(index: int, unscaled: np.ndarray) -> tuple[float, float]:
            name = names[index]
            if on_input:
                on_input(index, unscaled[fit_indices])
            if name in cross_fitted:
                unscaled[fit_indices] = cross_fitted[name]
            fit_values = unscaled[fit_indices]
            minimum = float(fit_values.min())
            maximum = float(fit_values.max())
            mean, std = compute_mean_and_std(fit_values)
            std = std * std_multipliers.get(name, 1) if _has_variation(minimum, maximum) else 0.0
            if name in indicator_names and std:
                std = max(std, MIN_INDICATOR_STD)
            reference_mean, reference_std = reference_scales.get(name, (0.0, 0.0))
            self.means[index] = reference_mean if reference_std else mean
            self.stds[index] = reference_std or std
            self._standardize_input(index, unscaled, out=z_scores[index])
            return minimum, maximum

        self.ranges = self._map_inputs(fit_input, rows)
        return z_scores.T

    def _standardize_input(self, index: int, unscaled: np.ndarray, out: np.ndarray) -> None:
        # Computed in float64, so that large values with small differences remain distinct.
        if self.stds[index]:
            for block in iter_row_blocks(len(unscaled)):
                out[block] = (unscaled[block] - self.means[index]) / self.stds[index]


def _has_strings(column: Column) -> bool:
    """Return whether `column` still contains strings after `encode_rows`."""
    return column.role in ("category", "text") and not column.value_labels


def _get_encoder_class(column: Column) -> type[AnyEncoder]:
    if not _has_strings(column):
        return NumericEncoder
    return TextEncoder if column.role == "text" else CategoricalEncoder


def _has_variation(minimum: float, maximum: float) -> bool:
    """Return whether a range exceeds rounding error.

    0.3 and 0.30000001 count as equal, but two Unix times one second apart do not.
    """
    magnitude = max(abs(minimum), abs(maximum))
    relative_tolerance = 1e-7 if magnitude < 1e3 else 1e-13
    return maximum - minimum > magnitude * relative_tolerance


def _map_columns[T](function: Callable[[int], T], column_count: int, row_count: int) -> list[T]:
    """Call `function` with each column index. Only long columns gain from threads."""
    if row_count < MIN_ROW_COUNT_FOR_THREADS:
        return list(map(function, range(column_count)))
    with ThreadPoolExecutor(min(get_core_count(), MAX_THREAD_COUNT)) as executor:
        return list(executor.map(function, range(column_count)))
