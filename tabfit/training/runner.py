"""Schedules the fit jobs of several models, on local threads or on a Dask cluster."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from tabfit.core.numerics import get_core_count
from tabfit.models.backend import configure_thread_pools
from tabfit.models.stored_model import StoredModel
from tabfit.training.cross_validation import FINAL_FOLD
from tabfit.training.distributed.client import open_cluster_executor
from tabfit.training.ensemble_weights import cross_fit_ensemble_weights
from tabfit.training.estimators.base import EstimatorConfig, ProgressCallback
from tabfit.training.training_data import FitJob, FitResult, TrainingData

SubmitFunction = Callable[[FitJob, ProgressCallback], Future[FitResult]]
PROGRESS_BAR_FORMAT = "{l_bar}{bar}| {elapsed}<{remaining}"


class TrainingResult(NamedTuple):
    """The combined result of all of one model's fit jobs."""

    model: Any  # a StoredModel, or None without fit_final
    out_of_fold: list[np.ndarray]  # predictions for each fold's evaluation rows
    variant_weights: dict[str, float]


class FitScheduler:
    """Creates one model's fit jobs and collects their results.

    If the variant weights are not known in advance, the final fit waits for the cross-validation
    folds that determine them.
    """

    def __init__(
        self,
        model_name: str,
        estimator: EstimatorConfig,
        training_data: TrainingData,
        fit_final: bool,
        fixed_weights: dict[str, float],
    ) -> None:
        self.model_name = model_name
        self.estimator = estimator
        self.training_data = training_data
        self.fit_final = fit_final
        self.variants = estimator.get_variants(len(training_data.y))
        # Keyed by (fold_number, variant, member_index). Sorted keys fix the order of summation.
        self.results: dict[tuple[int, str, int], FitResult] = {}
        self.out_of_fold: list[np.ndarray] = []

        plan = training_data.plan
        self.fold_numbers = list(range(1, len(plan.folds) + 1))
        if plan.method == "validation" and not estimator.uses_validation_rows:
            self.fold_numbers = [FINAL_FOLD]  # the validation rows can score the final fit

        self.variant_weights: np.ndarray | None = None
        weights = np.array([fixed_weights.get(variant, 0.0) for variant in self.variants])
        if weights.any():
            self.variant_weights = weights / weights.sum()
        elif len(self.variants) < 2 or not self.fold_numbers:
            self.variant_weights = np.full(len(self.variants), 1 / len(self.variants))

    def create_initial_jobs(self) -> list[FitJob]:
        """Return the jobs that depend on no other job."""
        jobs = [
            job
            for fold_number in self.fold_numbers
            if fold_number != FINAL_FOLD
            for job in self._create_jobs(fold_number, None)
        ]
        self._fold_job_count = len(jobs)
        return jobs if self.variant_weights is None else self._create_final_jobs() + jobs

    def add_result(self, job: FitJob, result: FitResult) -> list[FitJob]:
        """Store `result`, and return the jobs that it unblocks."""
        self.results[job.fold_number, job.variant, job.member_index] = result
        if self.variant_weights is not None or len(self.results) < self._fold_job_count:
            return []
        y_true = self.training_data.target_transform.transform(self.training_data.y)
        fold_predictions = list(map(self._average_members, self.fold_numbers))
        weighting = cross_fit_ensemble_weights(self.training_data, y_true, fold_predictions)
        self.variant_weights = weighting.weights
        self.out_of_fold = weighting.out_of_fold
        return self._create_final_jobs()

    def combine_results(self) -> TrainingResult:
        """Build the model and its out-of-fold predictions, once every job has finished."""
        target_transform = self.training_data.target_transform
        weights = dict(zip(self.variants, np.asarray(self.variant_weights).tolist(), strict=True))
        out_of_fold = self.out_of_fold or [
            self._average_members(fold_number)[:, 0] for fold_number in self.fold_numbers
        ]
        model = None
        if self.fit_final:
            keys = sorted(key for key in self.results if key[0] == FINAL_FOLD)
            member_counts = Counter(variant for _, variant, _ in keys)
            members = [self.results[key].model for key in keys]
            member_weights = [weights[variant] / member_counts[variant] for _, variant, _ in keys]
            combined = self.estimator.combine_members(members, member_weights)
            model = StoredModel(combined, target_transform)
        return TrainingResult(
            model, list(map(target_transform.inverse_transform, out_of_fold)), weights
        )

    def _create_final_jobs(self) -> list[FitJob]:
        if self.fit_final or FINAL_FOLD in self.fold_numbers:
            return self._create_jobs(FINAL_FOLD, self.variant_weights)
        return []

    def _create_jobs(self, fold_number: int, variant_weights: np.ndarray | None) -> list[FitJob]:
        member_counts = self.estimator.get_member_counts(len(self.training_data.y), variant_weights)
        return [
            FitJob(self.model_name, self.estimator, fold_number, variant, member_index)
            for variant, member_count in zip(self.variants, member_counts, strict=True)
            for member_index in range(member_count)
        ]

    def _average_members(self, fold_number: int) -> np.ndarray:
        """Average each variant's predictions for a fold; shape (evaluation rows, variants)."""
        columns = []
        for variant in self.variants:
            keys = sorted(key for key in self.results if key[:2] == (fold_number, variant))
            columns.append(np.mean([self.results[key].y_pred for key in keys], axis=0))
        return np.column_stack(columns)


@contextmanager
def open_executor(training_data: TrainingData) -> Iterator[SubmitFunction]:
    """Yield a function that submits a fit job to local threads or to DASK_SCHEDULER_ADDRESS.

    The address is an environment variable and not a param, because it changes no result.
    """
    if address := os.environ.get("DASK_SCHEDULER_ADDRESS"):
        with open_cluster_executor(address, training_data) as submit:
            yield submit
        return
    configure_thread_pools(get_core_count())
    executor = ThreadPoolExecutor(get_core_count())
    try:
        yield lambda job, on_progress: executor.submit(training_data.run_job, job, on_progress)
    finally:
        executor.shutdown(wait=False, cancel_futures=True)


def run_training(
    training_data: TrainingData,
    estimators: dict[str, EstimatorConfig],
    submit: SubmitFunction,
    *,
    fit_final: bool = True,
    fixed_variant_weights: dict[str, dict[str, float]] | None = None,
) -> dict[str, TrainingResult]:
    """Fit every estimator on every fold, and with `fit_final` also fit the model to save.

    `fixed_variant_weights` maps model names to the variant weights of an earlier run, for
    training data without folds.
    """
    schedulers = {
        name: FitScheduler(
            name, estimator, training_data, fit_final, (fixed_variant_weights or {}).get(name, {})
        )
        for name, estimator in estimators.items()
    }
    # Adjacent jobs share a fold's cached inputs. Final fits that depend on no fold come last, and
    # run while the others wait. Without cross-validation they take longest, and come first.
    final_last = training_data.plan.method == "cross-validation"
    initial_jobs = [
        job for scheduler in schedulers.values() for job in scheduler.create_initial_jobs()
    ]
    initial_jobs.sort(
        key=lambda job: (
            final_last and job.fold_number == FINAL_FOLD,
            job.fold_number,
            job.member_index,
        )
    )

    pending: dict[Future[FitResult], FitJob] = {}
    progress_bar = tqdm(
        desc="fits",
        total=0,
        bar_format=PROGRESS_BAR_FORMAT,
        delay=2,
        mininterval=1,
        disable=not fit_final,
    )

    def report_progress(fraction: float) -> None:
        progress_bar.update(min(fraction, progress_bar.total - progress_bar.n))

    def submit_jobs(jobs: list[FitJob]) -> None:
        progress_bar.total += len(jobs)
        for job in jobs:
            pending[submit(job, report_progress)] = job

    try:
        submit_jobs(initial_jobs)
        while pending:
            for future in wait(pending, return_when=FIRST_COMPLETED).done:
                job = pending.pop(future)
                submit_jobs(schedulers[job.model_name].add_result(job, future.result()))
    finally:
        progress_bar.close()
        for future in pending:
            future.cancel()
    return {name: scheduler.combine_results() for name, scheduler in schedulers.items()}
