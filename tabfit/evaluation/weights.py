"""A linear model's weights in the original units of the table."""

import numpy as np

from tabfit.models.model import Model
from tabfit.prepare.preprocessing import Preprocessor


def compute_linear_weights(model: Model, preprocessor: Preprocessor) -> list[tuple[str, float]]:
    """Return (input name, unstandardized weight) pairs, then the bias; [] for a nonlinear model."""
    linear = model.get_linear_form()
    if not linear:
        return []
    stds = np.array(preprocessor.stds)
    weights = np.divide(linear.weights, stds, out=np.zeros(len(stds)), where=stds > 0)
    intercept = linear.bias - weights @ preprocessor.means
    return [
        *zip(preprocessor.input_names, weights.tolist(), strict=True),
        ("(bias)", float(intercept)),
    ]
