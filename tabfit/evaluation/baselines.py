"""Naive forecasts for a time-based split. Like the models, they use only the training rows."""

import numpy as np
import pandas as pd

CALENDAR_PERIODS = (1, 7, 364, 365.25)  # days; 364 preserves the weekday
MIN_STEPS_PER_PERIOD = 1.5
MIN_AUTOCORRELATION = 0.2
MIN_SEASONAL_LENGTH = 10  # time steps needed to estimate a period
MAX_SERIES_LENGTH = 200_000
CYCLE_DECIMALS = 6  # keeps floating-point error from adding a cycle


def compute_naive_forecasts(
    train_times: np.ndarray,
    y_train: np.ndarray,
    sample_weight: np.ndarray | None,
    test_times: np.ndarray,
    is_datetime: bool,
    series_keys: np.ndarray | None = None,
) -> dict[str, np.ndarray]:
    """Return the last-value forecast and, if a period is found, the seasonal naive forecast.

    With `is_datetime`, times are in days. `series_keys` identify the series of the training rows
    and then of the test rows. A series without training rows gets the forecast of their mean.
    """
    weights = np.ones(len(y_train)) if sample_weight is None else sample_weight
    mean_series = _average_by_time(train_times, y_train, weights)
    period = _select_period(mean_series, is_datetime)
    last_values = np.full(len(test_times), mean_series.iloc[-1])
    seasonal_values = _forecast_seasonal(mean_series, test_times, period) if period else None

    if series_keys is not None:
        train_groups, test_groups = (
            pd.Series(keys).groupby(keys).indices for keys in np.split(series_keys, [len(y_train)])
        )
        for key in train_groups.keys() & test_groups.keys():
            train, test = train_groups[key], test_groups[key]
            series = _average_by_time(train_times[train], y_train[train], weights[train])
            last_values[test] = series.iloc[-1]
            if period and seasonal_values is not None:
                seasonal_values[test] = _forecast_seasonal(series, test_times[test], period)

    forecasts = {"last_value_baseline": last_values, "same_season_baseline": seasonal_values}
    return {name: values for name, values in forecasts.items() if values is not None}


def _average_by_time(times: np.ndarray, y: np.ndarray, weights: np.ndarray) -> pd.Series:
    """Return the weighted mean of `y` at each of the last MAX_SERIES_LENGTH times."""
    unique_times, time_indices = np.unique(times, return_inverse=True)
    means = np.bincount(time_indices, weights * y) / np.bincount(time_indices, weights)
    return pd.Series(means, unique_times).iloc[-MAX_SERIES_LENGTH:]


def _select_period(series: pd.Series, is_datetime: bool) -> float | None:
    """Return the period that best forecasts the last 20% of `series` from the first 80%."""
    if len(series) < MIN_SEASONAL_LENGTH:
        return None
    step = np.median(np.diff(series.index))
    duration = np.ptp(series.index)
    periods = [
        period
        for period in CALENDAR_PERIODS
        if is_datetime and MIN_STEPS_PER_PERIOD * step < period <= duration
    ]
    if not periods and (lag := _find_dominant_lag(series.to_numpy())):
        periods = [lag * step]

    split_index = len(series) * 4 // 5
    history = series.iloc[:split_index]
    holdout = series.iloc[split_index:]

    def compute_holdout_mae(period: float) -> float:
        forecast = _forecast_seasonal(history, holdout.index.to_numpy(), period)
        return np.abs(forecast - holdout).mean()

    return min(periods, key=compute_holdout_mae, default=None)


def _find_dominant_lag(values: np.ndarray) -> int | None:
    """Return the lag of the highest peak in the autocorrelation of the detrended `values`."""
    steps = np.arange(len(values))
    detrended = values - np.polyval(np.polyfit(steps, values, 1), steps)
    power_spectrum = np.abs(np.fft.rfft(detrended, 2 * len(values))) ** 2
    autocovariance = np.fft.irfft(power_spectrum)[: len(values) // 2 + 1]
    interior = autocovariance[1:-1]
    is_peak = (interior > autocovariance[:-2]) & (interior >= autocovariance[2:])
    is_peak &= interior > MIN_AUTOCORRELATION * autocovariance[0]
    return int(np.where(is_peak, interior, 0).argmax()) + 1 if is_peak.any() else None


def _forecast_seasonal(series: pd.Series, times: np.ndarray, period: float) -> np.ndarray:
    """For each of `times`, return the last value of `series` a whole number of periods earlier."""
    cycle_counts = np.ceil(((times - series.index[-1]) / period).round(CYCLE_DECIMALS))
    nearest_indices = series.index.get_indexer(times - cycle_counts * period, method="nearest")
    return series.to_numpy()[nearest_indices]
