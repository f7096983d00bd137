"""Comparison of a model's error between two revisions, whose rows may differ."""

import json
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import pandas as pd

from tabfit.core.errors import TabfitError
from tabfit.core.parquet import ParquetTable, read_parquet
from tabfit.core.paths import PATHS
from tabfit.core.schema import normalize_name
from tabfit.evaluation.metrics import CrossValidationScores
from tabfit.evaluation.paired_errors import compute_paired_fold_maes, compute_test_mae_change
from tabfit.evaluation.significance import CONFIDENCE_LEVEL, ScoreComparison, compare_scores
from tabfit.evaluation.table_diff import TableDiff, diff_tables
from tabfit.prepare.splitting import SplitParams
from tabfit.revisions.revision import Revision

NOT_COMPARABLE = "not comparable"
MIN_PAIRED_FOLD_COUNT = 2
DEFAULT_FOLD_COUNT = 5  # of train.folds


@dataclass
class RevisionComparison:
    """Compares the models of a candidate revision with those of a baseline revision.

    If both have the same rows and folds, the per-fold scores in Git are sufficient. Otherwise the
    out-of-fold predictions are read from the DVC cache and paired by row.
    """

    baseline: Revision
    candidate: Revision

    @cached_property
    def baseline_scores(self) -> CrossValidationScores:
        return _read_fold_scores(self.baseline)

    @cached_property
    def candidate_scores(self) -> CrossValidationScores:
        return _read_fold_scores(self.candidate)

    @cached_property
    def table_diff(self) -> TableDiff | None:
        """None if the table is unchanged, or if either version is not on this machine."""
        if self._has_same_table:
            return None
        baseline_path = self.baseline.find_output(PATHS.clean_table)
        candidate_path = self.candidate.find_output(PATHS.clean_table)
        if not (baseline_path and candidate_path):
            return None
        return diff_tables(ParquetTable(baseline_path), ParquetTable(candidate_path))

    def compare_model(
        self,
        candidate_model: str,
        baseline_model: str | None = None,
        confidence_level: float = CONFIDENCE_LEVEL,
    ) -> ScoreComparison:
        """Compare `candidate_model` with `baseline_model`, which defaults to the same name."""
        baseline = self.baseline_scores
        candidate = self.candidate_scores
        baseline_model = baseline_model or candidate_model
        if reason := find_incomparable_reason(baseline, candidate, baseline_model, candidate_model):
            return ScoreComparison(NOT_COMPARABLE, reason=reason)
        if (
            baseline.row_fingerprints != candidate.row_fingerprints
            or baseline.folds != candidate.folds
        ):
            return self._compare_shared_rows(baseline_model, candidate_model, confidence_level)
        return compare_scores(
            baseline.mae[baseline_model],
            candidate.mae[candidate_model],
            candidate.folds,
            confidence_level,
        )

    def _compare_shared_rows(
        self, baseline_model: str, candidate_model: str, confidence_level: float
    ) -> ScoreComparison:
        """Compare the models on the rows for which both revisions have out-of-fold predictions."""
        if self._unpairable_reason:
            return ScoreComparison(NOT_COMPARABLE, reason=self._unpairable_reason)

        row_id_map = self.table_diff.row_id_map if self.table_diff else None
        baseline_rows, candidate_rows = self._out_of_fold_predictions
        fold_errors = compute_paired_fold_maes(
            baseline_rows, candidate_rows, row_id_map, baseline_model, candidate_model
        )
        if len(fold_errors) < MIN_PAIRED_FOLD_COUNT:
            return ScoreComparison(
                NOT_COMPARABLE, reason="the revisions share too few held-out rows"
            )
        folds = [self.candidate_scores.folds[fold_index] for fold_index in fold_errors.index]
        result = compare_scores(
            list(fold_errors["before"]), list(fold_errors["after"]), folds, confidence_level
        )
        if not self._test_predictions:
            return result

        baseline_rows, candidate_rows = self._test_predictions
        test_change = compute_test_mae_change(
            baseline_rows, candidate_rows, row_id_map, baseline_model, candidate_model
        )
        return replace(result, test_change=test_change)

    @property
    def _has_same_table(self) -> bool:
        baseline_hash = self.baseline.output_hashes.get(PATHS.clean_table)
        return baseline_hash == self.candidate.output_hashes.get(PATHS.clean_table)

    @cached_property
    def _unpairable_reason(self) -> str | None:
        """Why the out-of-fold predictions cannot be paired by row, or None if they can."""
        baseline_settings = _read_fold_settings(self.baseline)
        candidate_settings = _read_fold_settings(self.candidate)
        for key, value in baseline_settings.items():
            if value != candidate_settings[key]:
                return f"the folds differ, because {key} changed"
        for revision in (self.baseline, self.candidate):
            if PATHS.out_of_fold_predictions not in revision.output_hashes:
                return (
                    f"the rows differ, and the tabfit version of {revision.name} stored no "
                    "out-of-fold predictions"
                )
            is_available = revision.find_output(PATHS.out_of_fold_predictions) and (
                self._has_same_table or revision.find_output(PATHS.clean_table)
            )
            if not is_available:
                return (
                    f"the rows differ, and the DVC cache lacks those of {revision.name}; "
                    "run `dvc pull --all-commits`"
                )
        return None

    @cached_property
    def _out_of_fold_predictions(self) -> list[pd.DataFrame]:
        return self._read_both_versions(PATHS.out_of_fold_predictions)

    @cached_property
    def _test_predictions(self) -> list[pd.DataFrame]:
        return self._read_both_versions(PATHS.test_predictions)

    def _read_both_versions(self, path: Path) -> list[pd.DataFrame]:
        """Read a Parquet output as [baseline, candidate], or return [] if either is unavailable."""
        baseline_path = self.baseline.find_output(path)
        candidate_path = self.candidate.find_output(path)
        if not (baseline_path and candidate_path):
            return []
        return [read_parquet(baseline_path), read_parquet(candidate_path)]


def find_incomparable_reason(
    baseline: CrossValidationScores,
    candidate: CrossValidationScores,
    baseline_model: str,
    candidate_model: str,
) -> str | None:
    """Return why the two models' scores cannot be compared, or None if they can."""
    if normalize_name(baseline.target) != normalize_name(candidate.target):
        return "the target differs"
    if baseline_model not in baseline.mae:
        return "the model is new"
    if candidate_model not in candidate.mae:
        return "the model was removed"
    if not (baseline.folds and candidate.folds):
        return "cross-validation is off"
    return None


def _read_fold_scores(revision: Revision) -> CrossValidationScores:
    """Read the cross-validation scores. Raise if they are stale or have a newer format."""
    revision.check_current()
    content = json.loads(revision.read_file(PATHS.cv_scores))
    if content["format_version"] != 1:
        raise TabfitError(f"{revision.name} was scored by a newer tabfit; upgrade this one")
    return CrossValidationScores(**content)


def _read_fold_settings(revision: Revision) -> dict[str, object]:
    """Read the params that change the meaning of a fold's error, by dotted key.

    Rows can still be paired if any other param differs.
    """
    params = revision.read_params()
    split_params = SplitParams(**params.get("split") or {})
    train_params = params.get("train") or {}
    settings = {f"split.{key}": value for key, value in split_params if key != "validation_size"}
    return settings | {"train.folds": train_params.get("folds", DEFAULT_FOLD_COUNT)}
