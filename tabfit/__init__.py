"""Reproducible tabular regression.

The public API is `tabfit.prediction`, `tabfit.stage` and, for custom/models.py, the classes below.
"""

from tabfit.core.exports import make_lazy_getattr

__version__ = "0.3.0"
__all__ = ["Inputs", "Kind", "Model", "Task", "__version__"]
__getattr__ = make_lazy_getattr(
    __name__,
    {
        "Inputs": "tabfit.prepare.feature_matrices:FeatureMatrices",
        "Kind": "tabfit.training.estimators.base:EstimatorConfig",
        "Model": "tabfit.models.model:Model",
        "Task": "tabfit.training.estimators.base:FitContext",
    },
)
