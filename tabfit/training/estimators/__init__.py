"""The estimator interface, the built-in estimators and their registry."""
