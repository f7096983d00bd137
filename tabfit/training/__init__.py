"""Model training: estimators, the compiled Keras trainer, cross-validation and tuning."""
