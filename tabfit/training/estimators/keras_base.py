"""The training params and procedure that the `mlp` and `keras` estimators share."""

from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from tabfit.core.errors import TabfitError
from tabfit.models.model import TrainingHistory
from tabfit.models.target_transform import TargetTransform
from tabfit.models.training_record import HistoryRecord
from tabfit.training.estimators.base import EstimatorConfig, FitContext, check_convergence
from tabfit.training.trainer import CompiledTrainer, generate_permutations
from tabfit.training.trainer_types import CompileOptions


class KerasEstimator(EstimatorConfig):
    """The base class of estimators that train one Keras model, with optional early stopping."""

    loss: Literal["mse", "mae", "huber", "poisson"] = "mse"
    optimizer: Literal["sgd", "rmsprop", "adam", "adamw"] = "rmsprop"
    learning_rate: float = Field(0.001, gt=0)
    weight_decay: float = Field(0.004, ge=0)
    epochs: int = Field(1000, ge=1, le=1_000_000)
    batch_size: int = Field(32, ge=1)
    patience: int | None = Field(None, ge=1, le=1_000_000)
    scale_target: bool = True

    uses_unscaled_inputs: ClassVar = False

    @property
    def uses_validation_rows(self) -> bool:
        return self.patience is not None

    def configure_refit(self, history: HistoryRecord | None) -> Self:
        """Replace early stopping with the number of epochs that it selected."""
        if not (self.patience and history):
            return self
        return self.model_copy(update={"patience": None, "epochs": history.best_epoch})

    def build_compile_options(self, context: FitContext) -> CompileOptions:
        return CompileOptions(self.loss, self.optimizer, min(self.batch_size, len(context.y)))

    def transform_target(
        self, context: FitContext, center: bool
    ) -> tuple[TargetTransform, np.ndarray]:
        """Return the target transform that suits `loss`, and the transformed targets."""
        if self.loss != "poisson":
            return context.transform_target(self.scale_target, center)
        context.check_poisson_target()
        # An exponential output starts near 1, so the targets are scaled to a mean of 1.
        mean = float(np.nanmean(context.y)) if self.scale_target else 1.0
        return TargetTransform(0.0, mean, False), np.nan_to_num(context.y / mean).astype(np.float32)

    def run_trainer(
        self,
        trainer: CompiledTrainer,
        initial_variables: list[np.ndarray],
        context: FitContext,
        target_transform: TargetTransform,
        y: np.ndarray,
        rng: np.random.Generator,
    ) -> tuple[list[np.ndarray], TrainingHistory]:
        """Return the trained variables (the best epoch's, with `patience`) and the history."""
        if self.patience and context.is_final and not len(context.fold.validation_indices):
            raise TabfitError("patience needs validation rows; raise split.validation_size")
        result = trainer.fit(
            initial_variables,
            context.x.z_scores,
            y,
            generate_permutations(context.fold.train_indices, rng),
            context.fold.validation_indices,
            epochs=self.epochs,
            learning_rate=self.learning_rate,
            patience=self.patience,
            weight_decay=self.weight_decay,
            sample_weight=context.sample_weight,
            on_progress=context.on_progress,
        )
        stop_reason = "ran all epochs"
        if len(result.history) < self.epochs:
            stop_reason = f"no better validation loss for {self.patience} epochs"
        stop_reason += f"; kept the {'best' if self.patience else 'last'} weights"
        history = TrainingHistory(
            result.history, result.best_epoch, stop_reason, target_transform.scale
        )
        check_convergence(history, y)
        return result.best_variables if self.patience else result.variables, history
