"""Chunked prediction of a file or DataFrame, shared by the Python API and `tabfit predict`."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from tabfit.core.parquet import read_parquet
from tabfit.core.paths import StudyPaths
from tabfit.core.schema import normalize_name
from tabfit.evaluation.explanations import compute_shapley_values
from tabfit.evaluation.tables import format_number
from tabfit.ingest.new_rows import read_new_rows
from tabfit.ingest.options import ReadOptions
from tabfit.models.predictor import PredictionResult, Predictor
from tabfit.models.store import ModelStore
from tabfit.prepare.feature_matrices import FeatureMatrices

OUTPUT_COLUMNS = ("prediction", "lower", "upper", "warning")
MAX_CONTRIBUTION_COLUMN_COUNT = 100
MAX_EXPLANATION_TERM_COUNT = 3


def load_predictor(study_directory: str | Path, model_name: str | None) -> Predictor:
    """Load `model_name`, or else the best model. Use its refitted version if the study has one."""
    return Predictor(
        ModelStore.open(StudyPaths(study_directory).models).select_refit_models(), model_name
    )


def rename_conflicting_columns(input_names: list[str], output_names: list[str]) -> list[str]:
    """Return `input_names`, with `_input` appended to each that matches an output name."""
    reserved_names = set(map(normalize_name, output_names))
    new_names = list(input_names)
    for index, name in enumerate(input_names):
        if normalize_name(str(name)) in reserved_names:
            while new_names[index] in input_names:
                new_names[index] += "_input"
    return new_names


@dataclass
class PredictionChunk:
    """Consecutive input rows at each processing step, and their predictions."""

    raw_rows: pa.Table  # as in the input
    typed_rows: pd.DataFrame  # includes the target and the weight if the input has them
    encoded_rows: pd.DataFrame
    outputs: pd.DataFrame  # OUTPUT_COLUMNS, then any explanation columns


@dataclass
class BatchPredictor:
    """Predicts one file or DataFrame. Its first chunk determines the contribution columns."""

    predictor: Predictor
    include_explanations: bool
    _contribution_indices: np.ndarray | None = field(default=None, init=False)

    def predict_chunks(
        self, source: Path | pd.DataFrame, options: ReadOptions
    ) -> Iterator[PredictionChunk]:
        """Read and predict `source` one chunk at a time."""
        schema = self.predictor.store.manifest.table_schema
        required_names = self.predictor.required_columns
        optional_names = [
            name for name in (schema.target, schema.weight) if name and name not in required_names
        ]
        input_chunks = read_new_rows(source, schema, required_names, options, optional_names)
        for raw_rows, typed_rows in input_chunks:
            result = self.predictor.predict(typed_rows)
            outputs = result.outputs
            if self.include_explanations:
                outputs = pd.concat([outputs, self._build_explanation_columns(result)], axis=1)
            yield PredictionChunk(raw_rows, typed_rows, result.encoded_rows, outputs)

    @cached_property
    def _background(self) -> FeatureMatrices:
        """The training rows that Shapley values are computed against."""
        store = self.predictor.store
        return store.preprocessor.transform(read_parquet(store.get_background_path()))

    def _build_explanation_columns(self, result: PredictionResult) -> pd.DataFrame:
        """Return the columns `explanation`, `base_value` and `contribution NAME`."""
        predictions = result.outputs["prediction"].to_numpy()
        attribution = compute_shapley_values(
            self.predictor.model, result.x, predictions, self._background
        )
        contributions = attribution.contributions  # (row_count, feature_count)
        names = result.x.layout.source_names
        if self._contribution_indices is None:  # every chunk must have the same columns
            by_importance = np.argsort(-np.abs(contributions).mean(axis=0))
            self._contribution_indices = np.sort(by_importance[:MAX_CONTRIBUTION_COLUMN_COUNT])
        indices = self._contribution_indices

        columns = {
            "explanation": _format_top_contributions(contributions, names),
            "base_value": attribution.base_value,
            **{f"contribution {names[index]}": contributions[:, index] for index in indices},
        }
        if len(indices) < len(names):
            columns["contribution of all others"] = np.delete(contributions, indices, 1).sum(axis=1)
        return pd.DataFrame(columns)


def _format_top_contributions(contributions: np.ndarray, names: list[str]) -> list[str]:
    """Format the nonzero contributions of the largest magnitude in each row."""
    by_magnitude = np.argsort(-np.abs(contributions), axis=1, kind="stable")
    top_indices = by_magnitude[:, :MAX_EXPLANATION_TERM_COUNT]
    return [
        "; ".join(
            f"{names[index]} {format_number(row[index], signed=True)}"
            for index in indices
            if row[index]
        )
        for row, indices in zip(contributions, top_indices, strict=True)
    ]
