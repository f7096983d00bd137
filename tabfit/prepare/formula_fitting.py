"""Tests whether a linear combination of terms equals the target to within rounding error."""

import numpy as np

from tabfit.prepare.formula_terms import Term

MIN_DEGREES_OF_FREEDOM = 8  # with fewer rows beyond the number of terms, any fit may be exact
MAX_TERM_COUNT = 200
MAX_TERM_COUNT_WITH_INTERACTIONS = 4
# Relative to the standard deviation of the target:
EXACT_TOLERANCE = 1e-6
MAX_ROUNDING_ERROR = 0.1  # a fit within coarser rounding is no evidence of a formula
# With fewer rows, noise is indistinguishable from coarse rounding, so the limit is lower.
MIN_ROW_COUNT_FOR_COARSE_ROUNDING = 30
MAX_SMALL_SAMPLE_ROUNDING_ERROR = MAX_ROUNDING_ERROR / 8

REWEIGHTING_ITERATIONS = 3
OUTLIER_FRACTION = 0.02  # of the rows, which may violate the formula by any amount
MAX_REDUNDANT_F_STATISTIC = 16
MIN_FRACTION_WITHIN_BOUNDS = 0.995
MAX_UNIFORM_KURTOSIS = 2.4  # between 1.8 for a uniform and 3 for a normal distribution


def fit_formula(terms: list[Term], target: Term, row_mask: np.ndarray) -> list[Term]:
    """Return the `terms` of a formula for `target` on the masked rows, or [] if there is none."""
    y = target.values[row_mask]
    terms = [term for term in terms if row_mask.any() and np.ptp(term.values[row_mask]) > 0]
    if not terms or np.ptp(y) == 0:
        return []
    x = np.column_stack([term.values[row_mask] for term in terms])
    # Distinct rows almost surely have distinct projections on a vector of square roots.
    distinct_row_count = len(np.unique(x @ np.sqrt(np.arange(2, len(terms) + 2))))
    max_term_count = min(distinct_row_count - MIN_DEGREES_OF_FREEDOM, MAX_TERM_COUNT)
    selected_indices = _select_columns_forward(x, y, max_term_count)
    if not selected_indices:
        return []

    formula = [terms[index].select_rows(row_mask) for index in selected_indices]
    target = target.select_rows(row_mask)
    fit = _RobustFit(formula, target)
    if not fit.target_std or np.median(abs(fit.residuals)) > MAX_ROUNDING_ERROR * fit.target_std:
        return []
    while (redundant_index := fit.find_redundant_term()) is not None:
        del formula[redundant_index]
        fit = _RobustFit(formula, target)
    # Enough interaction terms approximate any smooth function, which is not leakage.
    has_interactions = any(len(term.feature_names) > 1 for term in formula)
    if has_interactions and len(formula) > MAX_TERM_COUNT_WITH_INTERACTIONS:
        return []
    return formula if fit.is_explained_by_rounding() else []


class _RobustFit:
    """Least squares that weights rows by their inverse rounding error and excludes outliers.

    All per-row attributes cover only the inliers.
    """

    def __init__(self, terms: list[Term], target: Term) -> None:
        x = np.column_stack([term.values for term in terms])
        y = target.values - np.median(target.values)
        target_errors = abs(target.rounding_errors[0])
        term_stds = x.std(axis=0)
        x = np.column_stack([(x - x.mean(axis=0)) / term_stds, np.ones(len(y))])
        inlier_mask = np.ones(len(y), bool)
        row_errors = np.ones(len(y))
        for _ in range(REWEIGHTING_ITERATIONS):
            self.weighted_x = (x / row_errors[:, None])[inlier_mask]
            self.weighted_y = (y / row_errors)[inlier_mask]
            self.coefficients = np.linalg.lstsq(self.weighted_x, self.weighted_y, rcond=1e-11)[0]
            feature_errors = _propagate_errors(terms, self.coefficients[:-1] / term_stds)
            squared_errors = target_errors**2 + (feature_errors**2).sum(axis=0)
            row_errors = np.sqrt(squared_errors) + EXACT_TOLERANCE * y.std()
            residuals = y - x @ self.coefficients
            inlier_mask = _find_inliers(abs(residuals) / row_errors)
        self.residuals = residuals[inlier_mask]
        self.target_std = y[inlier_mask].std()
        self.target_errors = target_errors[inlier_mask]
        self.feature_errors = list(feature_errors[:, inlier_mask])

    def find_redundant_term(self) -> int | None:
        """Return the index of the least significant term, if the fit is as good without it."""
        x = self.weighted_x
        row_count, coefficient_count = x.shape
        variances = np.diag(np.linalg.pinv(x.T @ x, hermitian=True))
        # The increase of the residual sum of squares if each term is removed.
        rss_increases = (self.coefficients**2 / variances)[:-1]
        rss = ((self.weighted_y - x @ self.coefficients) ** 2).sum()
        noise_variance = rss / max(row_count - coefficient_count, 1)
        negligible_rss = row_count * (EXACT_TOLERANCE * self.weighted_y.std()) ** 2
        threshold = max(MAX_REDUNDANT_F_STATISTIC * noise_variance, negligible_rss)
        if len(rss_increases) > 1 and rss_increases.min() <= threshold:
            return int(rss_increases.argmin())
        return None

    def is_explained_by_rounding(self) -> bool:
        """Return whether the residuals have the size and distribution of rounding errors.

        Any feature may be exact, as a count is, so the error sources are added one at a time: first
        the target, then the features from the finest rounding to the coarsest.
        """
        row_count = len(self.residuals)
        if _compute_rms(self.residuals) < EXACT_TOLERANCE * self.target_std:
            return True
        is_small_sample = row_count < MIN_ROW_COUNT_FOR_COARSE_ROUNDING
        max_error = MAX_SMALL_SAMPLE_ROUNDING_ERROR if is_small_sample else MAX_ROUNDING_ERROR
        sampling_margin = 2 / np.sqrt(row_count)  # for the sampling error of a standard deviation
        # For the estimation error of the coefficients.
        estimation_margin = 3 * np.sqrt((len(self.feature_errors) + 1) / row_count)
        bound = np.zeros(row_count)
        variance = np.full(row_count, (EXACT_TOLERANCE * self.target_std) ** 2)
        for errors in [self.target_errors, *sorted(self.feature_errors, key=_compute_rms)]:
            bound = bound + errors
            variance = variance + errors**2 / 3  # of a uniform distribution on [-errors, errors]
            std = np.sqrt(variance)
            if np.median(std) > max_error * self.target_std:
                break
            z_scores = self.residuals / std
            z_rms = _compute_rms(z_scores)
            fraction_within_bounds = np.mean(abs(z_scores) <= bound / std + estimation_margin)
            if (
                fraction_within_bounds < MIN_FRACTION_WITHIN_BOUNDS
                or z_rms > 1.05 + sampling_margin
            ):
                continue
            # Noise may fit within a feature's rounding error, but is then smaller or bell-shaped.
            # `source_rms` is the part of z_rms that is due to `errors`.
            source_rms = _compute_rms(errors / std) / np.sqrt(3)
            kurtosis = np.mean(z_scores**4) / np.mean(z_scores**2) ** 2
            is_large_enough = z_rms >= (0.95 - sampling_margin) * source_rms
            has_expected_shape = kurtosis < MAX_UNIFORM_KURTOSIS or source_rms < 0.95
            return errors is self.target_errors or (is_large_enough and has_expected_shape)
        return False


def _find_inliers(relative_residuals: np.ndarray) -> np.ndarray:
    """Return the inlier mask, given absolute residuals in units of each row's rounding error."""
    quantile = np.quantile(relative_residuals, 1 - OUTLIER_FRACTION, method="lower")
    return relative_residuals <= max(quantile, 8 * np.median(relative_residuals), 2)


def _propagate_errors(terms: list[Term], slopes: np.ndarray) -> np.ndarray:
    """Bound the effect of each feature's rounding on the formula, with shape (features, rows)."""
    errors_by_feature: dict[str, np.ndarray] = {}
    for term, slope in zip(terms, slopes, strict=True):
        for name, errors in zip(term.feature_names, term.rounding_errors, strict=True):
            errors_by_feature[name] = errors_by_feature.get(name, 0) + slope * errors
    return abs(np.array(list(errors_by_feature.values())))


def _select_columns_forward(x: np.ndarray, y: np.ndarray, max_count: int) -> list[int]:
    """Select up to `max_count` columns of `x` by forward selection with Gram-Schmidt updates.

    Each step adds the column that reduces the residual most, until the gain is at chance level.
    """
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    residuals = (y - y.mean()) / y.std()
    row_count, column_count = x.shape
    has_many_columns = column_count > min(row_count / 3, 30)
    min_relative_gain = 2 * np.log(column_count) / row_count if has_many_columns else 0
    squared_norms = np.full(column_count, float(row_count))  # of the part orthogonal to `basis`
    basis = np.zeros((0, row_count))
    selected_indices: list[int] = []
    while len(selected_indices) < max_count and _compute_rms(residuals) > EXACT_TOLERANCE / 100:
        is_independent = squared_norms > 1e-10 * row_count
        gains = np.nan_to_num(np.where(is_independent, (residuals @ x) ** 2 / squared_norms, 0))
        best_index = int(np.argmax(gains >= gains.max() * (1 - 1e-12)))  # the first of any ties
        if gains[best_index] <= min_relative_gain * (residuals @ residuals):
            break
        direction = x[:, best_index] - (basis @ x[:, best_index]) @ basis
        direction /= np.linalg.norm(direction)
        residuals = residuals - (residuals @ direction) * direction
        squared_norms -= (direction @ x) ** 2
        basis = np.vstack([basis, direction])
        selected_indices.append(best_index)
    return selected_indices


def _compute_rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(values**2)))
