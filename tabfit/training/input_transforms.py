"""Fits the non-trainable input transforms of an ensemble member."""

import numpy as np

from tabfit.models.input_transforms import (
    SOFT_CLIP_LIMIT,
    PiecewiseLinearEncoding,
    SoftClip,
    Whitening,
)
from tabfit.prepare.linalg import compute_whitening_matrix
from tabfit.prepare.sampling import select_sample_indices

EMBEDDING_WIDTH = 4
MAX_SELECTED_INPUTS = 48  # on a wide table, encoding every input would dominate the training time
MAX_SAMPLE_ROWS = 10_000
MIN_BIN_WIDTH = 1e-5
WHITENING_FLOOR = 1e-4


def fit_input_transforms(
    z_scores: np.ndarray,
    y: np.ndarray,
    fit_indices: np.ndarray,
    bin_count: int,
    encoding_gain: float,
    whitening_gain: float,
) -> tuple[SoftClip, PiecewiseLinearEncoding | None, Whitening | None]:
    """Fit a soft clip, a piecewise-linear encoding and a whitening transform on `fit_indices`.

    The last two apply to the inputs with more than two distinct values that correlate most with
    `y`, and are None if there are none. The gains scale their outputs.
    """
    sample_indices = fit_indices[select_sample_indices(len(fit_indices), MAX_SAMPLE_ROWS)]
    soft_clip = _fit_soft_clip(z_scores[sample_indices])
    x = soft_clip.transform(z_scores[sample_indices])
    y = y[sample_indices]
    nonbinary = np.flatnonzero(((x > x.min(axis=0)) & (x < x.max(axis=0))).any(axis=0))
    if not len(nonbinary):
        return soft_clip, None, None
    relevance = np.abs((y - y.mean()) @ x[:, nonbinary]) / x[:, nonbinary].std(axis=0)
    selected = np.sort(nonbinary[np.argsort(-relevance, kind="stable")[:MAX_SELECTED_INPUTS]])
    selection = (np.arange(x.shape[1])[:, None] == selected).astype(np.float32)
    encoding = None
    if bin_count:
        encoding = _fit_piecewise_linear_encoding(x, selection, bin_count, encoding_gain)
    return soft_clip, encoding, _fit_whitening(x, selection, whitening_gain)


def _fit_soft_clip(x: np.ndarray) -> SoftClip:
    """Fit median and IQR scaling with a soft clip, as in RealMLP (Holzmüller et al. 2024)."""
    minimum, q1, median, q3, maximum = np.quantile(x, [0, 0.25, 0.5, 0.75, 1], axis=0)
    scale = np.where(q3 > q1, q3 - q1, (maximum - minimum) / 2) * SOFT_CLIP_LIMIT
    factor = np.divide(1, scale, out=np.zeros(len(scale)), where=scale > 0)
    return SoftClip(factor.astype(np.float32), (-median * factor).astype(np.float32))


def _fit_piecewise_linear_encoding(
    x: np.ndarray, selection: np.ndarray, bin_count: int, gain: float
) -> PiecewiseLinearEncoding:
    """Fit a centered encoding with quantile bins (Gorishniy et al. 2022).

    `selection` is a one-hot matrix of shape (inputs, selected inputs).
    """
    probabilities = np.linspace(0, 1, bin_count + 1)
    edges = np.quantile(x @ selection, probabilities, axis=0, method="nearest").T
    widths = np.diff(edges)
    factor = np.divide(
        2, widths, out=np.zeros(widths.shape, np.float32), where=widths > MIN_BIN_WIDTH
    )
    offset = -factor * (edges[:, :-1] + widths / 2)
    gains = np.full(widths.shape, gain / np.sqrt(bin_count))
    uncentered = PiecewiseLinearEncoding(selection, factor, offset, gains, np.zeros(widths.shape))
    centering = -gains * uncentered.encode_inputs(x).mean(axis=1)
    arrays = (selection, factor, offset, gains, centering)
    return PiecewiseLinearEncoding(*(array.astype(np.float32) for array in arrays))


def _fit_whitening(x: np.ndarray, selection: np.ndarray, gain: float) -> Whitening:
    selected = (x @ selection).astype(float)
    matrix = compute_whitening_matrix(selected, WHITENING_FLOOR) * gain / SOFT_CLIP_LIMIT
    offset = -selected.mean(axis=0) @ matrix
    return Whitening((selection @ matrix).astype(np.float32), offset.astype(np.float32))
