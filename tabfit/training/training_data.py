"""The training data with its cross-validation plan, and the jobs that fit models on it."""

import threading
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from tabfit.core import custom
from tabfit.core.custom import is_custom
from tabfit.core.errors import TabfitError
from tabfit.core.hashing import compute_fingerprint
from tabfit.core.schema import ROW_ID, SAMPLE_WEIGHT, SPLIT_KEY, Column
from tabfit.models.model import Model
from tabfit.models.stored_model import StoredModel, compute_checked_predictions
from tabfit.models.target_transform import TargetTransform
from tabfit.models.training_record import FOLD_COLUMN, Y_TRUE_COLUMN, FoldRecord
from tabfit.prepare.feature_matrices import FeatureMatrices
from tabfit.prepare.preprocessing import Preprocessor
from tabfit.prepare.splitting import Fold, SplitParams
from tabfit.training.cross_validation import FINAL_FOLD, CrossValidationPlan
from tabfit.training.estimators.base import EstimatorConfig, FitContext, ProgressCallback

MAX_FOLD_CACHE_BYTES = 2**29


class FitJob(NamedTuple):
    """One member of one variant on one fold: the unit of work for a thread or a Dask worker."""

    model_name: str
    estimator: EstimatorConfig
    fold_number: int
    variant: str
    member_index: int


class FitResult(NamedTuple):
    """A fitted member, and its predictions for the fold's evaluation rows."""

    model: Model | None  # None unless the job is for the final fold
    y_pred: np.ndarray


@dataclass
class TrainingData:
    """The train and validation rows, and everything else that a fit needs."""

    x: FeatureMatrices
    y: np.ndarray
    sample_weight: np.ndarray | None
    split_keys: np.ndarray
    row_ids: np.ndarray  # row numbers in the source table
    split_params: SplitParams
    plan: CrossValidationPlan
    seed: int
    target_transform: TargetTransform
    preprocessor: Preprocessor
    features: list[Column]
    target_name: str
    encoded_rows: pd.DataFrame | None  # each cross-validation fold fits a preprocessor on these
    _fold_cache: dict[int, FeatureMatrices] = field(default_factory=dict, init=False)
    _fold_cache_lock: threading.Lock = field(default_factory=threading.Lock, init=False)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle without the fold cache and its lock."""
        return TrainingData, tuple(getattr(self, spec.name) for spec in fields(self) if spec.init)

    def run_job(
        self, job: FitJob, on_progress: ProgressCallback = lambda fraction: None
    ) -> FitResult:
        """Fit the job's member and predict its fold's evaluation rows."""
        context = self.build_fit_context(job.fold_number, on_progress)
        try:
            with custom.report_errors():
                model = job.estimator.fit_member(context, job.variant, job.member_index)
            if not isinstance(model, Model):
                raise TabfitError(f"{job.estimator.kind}.fit must return a tabfit.Model")
            if is_custom(model):
                # Round-trip through storage, to score the model that `predict` will load.
                arrays = StoredModel(model, self.target_transform).save()
                history = model.history
                model = StoredModel.load(arrays).base_model
                model.history = history
            y_pred = compute_checked_predictions(model, context.x[context.fold.eval_indices])
            if np.isnan(y_pred).any():
                raise TabfitError("it predicts NaN; does it handle missing values in x.values?")
        except TabfitError as error:
            raise type(error)(f"model {job.model_name!r}: {error}") from None
        return FitResult(model if job.fold_number == FINAL_FOLD else None, y_pred)

    def build_fit_context(self, fold_number: int, on_progress: ProgressCallback) -> FitContext:
        """Build the context of one fit, with NaN for every target outside its fit rows."""
        fold = self.plan[fold_number]
        fit_indices = fold.fit_indices
        y = np.full(len(self.y), np.nan)
        y[fit_indices] = self.target_transform.transform(self.y[fit_indices])
        sample_weight = self.sample_weight
        if sample_weight is not None:
            sample_weight = sample_weight / (sample_weight[fit_indices].mean() or 1)
        return FitContext(
            x=self._get_fold_inputs(fold_number),
            y=y,
            sample_weight=sample_weight,
            split_keys=self.split_keys,
            is_sequential=self.split_params.is_sequential,
            fold=fold,
            seed=[self.seed, fold_number],
            is_final=fold_number == FINAL_FOLD,
            on_progress=on_progress,
        )

    def build_refit_data(self, encoded_rows: pd.DataFrame, fit_indices: np.ndarray) -> Self:
        """Build the data for a refit on `fit_indices` of `encoded_rows`, with none held out."""
        preprocessor = Preprocessor(mask_outliers=self.preprocessor.mask_outliers)
        x = preprocessor.fit_transform(
            encoded_rows,
            self.features,
            self.target_name,
            fit_indices,
            scale_reference=self.preprocessor,
            with_values=bool(self.x.values.size),
        )
        y = encoded_rows[self.target_name].to_numpy()
        no_indices = np.empty(0, np.int32)
        return replace(
            self,
            x=x.align_for_training(),
            y=y,
            sample_weight=encoded_rows[SAMPLE_WEIGHT].to_numpy()
            if SAMPLE_WEIGHT in encoded_rows
            else None,
            split_keys=encoded_rows[SPLIT_KEY].to_numpy(),
            row_ids=encoded_rows[ROW_ID].to_numpy(),
            plan=CrossValidationPlan(
                "none", Fold(fit_indices.astype(np.int32), no_indices, no_indices), []
            ),
            target_transform=TargetTransform.fit(
                y[fit_indices], self.target_transform.log, self.target_transform.nonnegative
            ),
            preprocessor=preprocessor,
            encoded_rows=None,
        )

    def iter_hash_inputs(self) -> Iterator[object]:
        """Yield everything that a fit depends on, except `x.values`, which is derived from it."""
        yield from (self.x.z_scores, self.y, self.sample_weight, self.split_keys, self.seed)
        yield from (
            self.split_params.model_dump(),
            asdict(self.target_transform),
            self.preprocessor.model_dump(),
        )
        for fold in (self.plan.final_fold, *self.plan.folds):
            yield from (fold.train_indices, fold.validation_indices, fold.eval_indices)
        if self.encoded_rows is not None:
            yield pd.util.hash_pandas_object(self.encoded_rows, index=False).to_numpy()

    @property
    def eval_indices(self) -> np.ndarray:
        """The evaluation rows of all folds, concatenated in fold order."""
        return np.concatenate(
            [np.empty(0, np.int32), *(fold.eval_indices for fold in self.plan.folds)]
        )

    def build_fold_records(self) -> list[FoldRecord]:
        """Record each fold's size and a fingerprint of its evaluation rows."""
        columns = [self.split_keys, self.y]
        if self.sample_weight is not None:
            columns.append(self.sample_weight)
        return [
            FoldRecord(
                fit_row_count=len(fold.fit_indices),
                eval_row_count=len(fold.eval_indices),
                fingerprint=compute_fingerprint(*(column[fold.eval_indices] for column in columns)),
            )
            for fold in self.plan.folds
        ]

    def build_out_of_fold_table(self, out_of_fold: dict[str, list[np.ndarray]]) -> pd.DataFrame:
        """Tabulate `out_of_fold`, which maps each model name to one prediction array per fold."""
        fold_sizes = [len(fold.eval_indices) for fold in self.plan.folds]
        indices = self.eval_indices
        columns = {
            ROW_ID: self.row_ids[indices],
            FOLD_COLUMN: np.repeat(np.arange(len(fold_sizes)), fold_sizes),
            Y_TRUE_COLUMN: self.y[indices],
        }
        if self.sample_weight is not None:
            columns[SAMPLE_WEIGHT] = self.sample_weight[indices]
        for model_name, fold_predictions in out_of_fold.items():
            columns[model_name] = np.concatenate([[], *fold_predictions])
        return pd.DataFrame(columns)

    def compute_fold_maes(self, out_of_fold: list[np.ndarray]) -> list[float]:
        """Return the MAE of each fold's predictions."""
        fold_maes = []
        for fold, y_pred in zip(self.plan.folds, out_of_fold, strict=True):
            sample_weight = (
                None if self.sample_weight is None else self.sample_weight[fold.eval_indices]
            )
            errors = np.abs(y_pred - self.y[fold.eval_indices])
            fold_maes.append(float(np.average(errors, weights=sample_weight)))
        return fold_maes

    def _get_fold_inputs(self, fold_number: int) -> FeatureMatrices:
        """Return every row's inputs under a preprocessor fitted on the fold, via a FIFO cache."""
        if fold_number == FINAL_FOLD or self.encoded_rows is None:
            return self.x
        with self._fold_cache_lock:
            if fold_number not in self._fold_cache:
                entry_bytes = self.x.z_scores.nbytes + self.x.values.nbytes
                if len(self._fold_cache) >= max(MAX_FOLD_CACHE_BYTES // entry_bytes, 1):
                    del self._fold_cache[next(iter(self._fold_cache))]
                x = Preprocessor(mask_outliers=self.preprocessor.mask_outliers).fit_transform(
                    self.encoded_rows,
                    self.features,
                    self.target_name,
                    self.plan[fold_number].fit_indices,
                    shape_reference=self.preprocessor,
                    with_values=bool(self.x.values.size),
                )
                self._fold_cache[fold_number] = x.align_for_training()
            return self._fold_cache[fold_number]
