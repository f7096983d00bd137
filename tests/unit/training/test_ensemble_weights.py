"""The weights of an ensemble's variants and of a blend's models."""

import numpy as np
import pytest

from tabfit.training.ensemble_weights import (
    allocate_members,
    cross_fit_ensemble_weights,
    fit_ensemble_weights,
)
from tests.support.studies import load_study_data
from tests.support.tables import make_table


def test_independent_predictors_are_weighted_by_inverse_variance():
    errors = np.random.default_rng(0).normal(size=(20_000, 3)) * [1, 2, 30]
    weights = fit_ensemble_weights(errors)
    assert list(weights) == [0.8, 0.2, 0]
    assert allocate_members(weights, 5) == [4, 1, 0]


@pytest.mark.parametrize("fold_count", [0, 5])
def test_the_weights_applied_to_a_row_are_independent_of_its_target(study, fold_count):
    study.run(make_table(), until="normalize")
    training_data = load_study_data(folds=fold_count)
    rng = np.random.default_rng(0)
    y = training_data.y
    fold_eval_indices = [fold.eval_indices for fold in training_data.plan.folds]
    predictions = [
        y[indices, None] + rng.normal(size=(len(indices), 2)) for indices in fold_eval_indices
    ]
    predictions[0][0, 1] += 30  # an outlier against y, but accurate against modified_y
    modified_y = y.copy()
    modified_y[fold_eval_indices[0][0]] += 30

    original = cross_fit_ensemble_weights(training_data, y, predictions)
    modified = cross_fit_ensemble_weights(training_data, modified_y, predictions)
    assert list(modified.fold_weights[0][0]) == list(original.fold_weights[0][0])
    assert list(modified.weights) != list(original.weights)


def test_an_early_fold_does_not_determine_the_weights_of_a_time_split(study):
    study.run(make_table(), until="normalize", split={"method": "ordered"})
    training_data = load_study_data(folds=4)
    rng = np.random.default_rng(0)
    y = training_data.y
    # The first predictor is far better in every fold but the first, where both are poor.
    noise_scales = [(100, 30), (1, 3), (1, 3), (1, 3)]
    predictions = [
        y[fold.eval_indices, None] + rng.normal(0, scales, (len(fold.eval_indices), 2))
        for fold, scales in zip(training_data.plan.folds, noise_scales, strict=True)
    ]
    assert cross_fit_ensemble_weights(training_data, y, predictions).weights[0] > 0.7
