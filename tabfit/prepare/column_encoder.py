"""The interface of the fitted encoders for numeric, categorical and text columns."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from tabfit.core.records import Record
from tabfit.core.schema import Column


@dataclass(frozen=True)
class EncoderOptions:
    """The settings that all encoders of one preprocessor are fitted with."""

    mask_outliers: bool  # whether numeric outliers are treated as missing
    max_categories: int  # the maximum number of one-hot inputs per column


class ColumnEncoder(Record, ABC):
    """A fitted transform of one source column, with two groups of outputs.

    Its *inputs* have no missing values, and are standardized into `FeatureMatrices.z_scores`. Its
    *values* become `FeatureMatrices.values`. All methods take rows from `encode_rows`.
    """

    column: str

    @classmethod
    @abstractmethod
    def fit(
        cls,
        rows: pd.DataFrame,
        column: Column,
        y: np.ndarray,
        options: EncoderOptions,
        reference: Self | None,
    ) -> Self:
        """Fit an encoder for `column` on the training `rows` and their targets `y`.

        With a `reference`, the encoder gets the same number of outputs. No statistic is shared.
        """

    @property
    @abstractmethod
    def input_names(self) -> list[str]:
        """The name of each array that `transform_to_inputs` yields."""

    @property
    @abstractmethod
    def value_names(self) -> list[str]:
        """The name of each array that `transform_to_values` yields."""

    @property
    @abstractmethod
    def is_categorical(self) -> bool:
        """Whether the first array of `transform_to_values` contains category codes."""

    @property
    def std_multipliers(self) -> dict[str, float]:
        """By input name, the factor on the standard deviation that it is divided by, if not 1."""
        return {}

    @abstractmethod
    def transform_to_inputs(self, rows: pd.DataFrame) -> Iterator[np.ndarray]:
        """Yield each input before standardization, with shape (rows,)."""

    @abstractmethod
    def transform_to_values(self, rows: pd.DataFrame) -> Iterator[np.ndarray]:
        """Yield each unscaled value column, with shape (rows,) and NaN for missing values."""

    def align_inputs(self, reference: Self) -> None:
        """Reorder the inputs to match `reference`, if their order depends on the training rows."""

    def cross_fit_outputs(
        self, rows: pd.DataFrame, y: np.ndarray, keys: np.ndarray
    ) -> dict[str, np.ndarray]:
        """Return, by name, out-of-fold versions of the outputs that were fitted on the target.

        `rows` and `y` are those passed to `fit`, and `keys` are their split keys.
        """
        return {}
