"""The output of `tabfit predict`: the rows with their predictions, and a summary."""

import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from tabfit.batch_prediction import (
    BatchPredictor,
    PredictionChunk,
    load_predictor,
    rename_conflicting_columns,
)
from tabfit.core.errors import TabfitError
from tabfit.core.files import write_atomically
from tabfit.core.parquet import parquet_writer
from tabfit.core.paths import PATHS
from tabfit.core.spreadsheet import serialize_table_to_csv
from tabfit.evaluation.monitoring import RunningScores, format_monitoring_report
from tabfit.ingest.options import ReadOptions
from tabfit.ingest.sources import prefix_errors
from tabfit.models.predictor import Predictor
from tabfit.models.store import MANIFEST_FILE
from tabfit.prepare.profile import select_profiled_columns
from tabfit.prepare.sampling import select_sample_indices

DRIFT_SAMPLE_VALUE_COUNT = 2_000_000  # after n times as many values, 1 in n + 1 rows is sampled


def write_predictions(
    input_path: Path,
    input_name: object,
    arguments: Namespace,
    check_preconditions: Callable[[], None],
) -> str:
    """Write the predictions for `input_path` to --out or stdout, and return the summary.

    `input_name` prefixes errors about the input. `check_preconditions` may block or raise; it is
    called once, just before the first write, so that prediction starts without waiting for it.
    """
    check_once = cache(check_preconditions)
    options = ReadOptions(
        **{key: value for key, value in vars(arguments).items() if key in ReadOptions.model_fields}
    )
    with ExitStack() as stack:
        try:
            predictor = load_predictor(Path(), arguments.model)
            summary = PredictionSummary(predictor)
            write_chunk = None
            chunks = BatchPredictor(predictor, arguments.explain).predict_chunks(
                input_path, options
            )
            for chunk in _prefix_input_errors(chunks, input_name):
                check_once()
                if write_chunk is None:
                    write_chunk = stack.enter_context(_open_chunk_writer(arguments.out))
                write_chunk(chunk)
                summary.add_chunk(chunk)
        except TabfitError:
            if (PATHS.models / MANIFEST_FILE).exists():
                check_once()  # stale models are the likely root cause, so report them instead
            raise
    return summary.format_report()


class PredictionSummary:
    """Accumulates row counts over chunks and, if the input has the target, errors and drift."""

    def __init__(self, predictor: Predictor) -> None:
        self.predictor = predictor
        self.row_count = 0
        self.warning_count = 0
        self.running_scores = RunningScores()
        self.drift_samples: list[pd.DataFrame] = []

    def add_chunk(self, chunk: PredictionChunk) -> None:
        """Count the rows of `chunk`, and score and sample them if they have the target."""
        schema = self.predictor.store.manifest.table_schema
        rows = chunk.typed_rows
        self.row_count += len(chunk.outputs)
        self.warning_count += int(chunk.outputs["warning"].ne("").sum())
        if schema.target not in rows:
            return
        y_true = rows[schema.target]
        sample_weight = rows[schema.weight] if schema.weight in rows else np.ones(len(y_true))
        self.running_scores.add_chunk(y_true.to_numpy(), np.asarray(sample_weight), chunk.outputs)

        encoded = chunk.encoded_rows.assign(**{schema.target: y_true})
        # Later chunks are sampled more sparsely, so that a large file's sample stays small.
        divisor = 1 + self.row_count * encoded.shape[1] // DRIFT_SAMPLE_VALUE_COUNT
        sample = encoded.take(select_sample_indices(len(encoded), len(encoded) // divisor + 1))
        self.drift_samples.append(
            select_profiled_columns(sample, self.predictor.features, schema.target)
        )

    def format_report(self) -> str:
        """Format the counts, and compare any scored rows with the study's own."""
        model_name = self.predictor.model_name
        manifest = self.predictor.store.manifest
        counts = (
            f"{self.row_count:,} predictions by {model_name}, {self.warning_count:,} with a warning"
        )
        if not self.running_scores.row_count:
            return counts
        from tabfit.evaluation.metrics import Metrics

        scores = (
            Metrics.read(PATHS.metrics).scores.get(model_name) if PATHS.metrics.exists() else None
        )
        report = format_monitoring_report(
            self.running_scores,
            pd.concat(self.drift_samples),
            scores.test if scores else None,
            manifest.profile,
            manifest.coverage_level,
        )
        return f"{counts}\n{report}"


def _prefix_input_errors(
    chunks: Iterator[PredictionChunk], input_name: object
) -> Iterator[PredictionChunk]:
    """Prefix `input_name` to errors from producing `chunks`, but not from consuming them."""
    with prefix_errors(str(input_name)):
        yield from chunks


@contextmanager
def _open_chunk_writer(output_path: Path | None) -> Iterator[Callable[[PredictionChunk], object]]:
    """Yield a function that appends a chunk to a Parquet or CSV file, or to stdout as CSV."""
    if output_path and output_path.suffix.lower() == ".parquet":
        with parquet_writer(output_path) as append_table:
            yield lambda chunk: append_table(_build_output_table(chunk))
        return

    with ExitStack() as stack:
        stream = sys.stdout.buffer
        if output_path:
            # A device or pipe is written in place; a regular file is replaced atomically.
            is_special_file = output_path.exists() and not output_path.is_file()
            path = (
                output_path
                if is_special_file
                else stack.enter_context(write_atomically(output_path))
            )
            stream = stack.enter_context(path.open("wb"))
        is_first_chunk = True

        def append_csv(chunk: PredictionChunk) -> None:
            nonlocal is_first_chunk
            stream.write(serialize_table_to_csv(_build_output_table(chunk), header=is_first_chunk))
            is_first_chunk = False

        yield append_csv


def _build_output_table(chunk: PredictionChunk) -> pa.Table:
    """Join the unparsed input columns and the output columns."""
    output_names = list(chunk.outputs)
    input_names = rename_conflicting_columns(chunk.raw_rows.column_names, output_names)
    output_columns = [pa.array(column) for _, column in chunk.outputs.items()]
    return pa.table([*chunk.raw_rows.columns, *output_columns], [*input_names, *output_names])
