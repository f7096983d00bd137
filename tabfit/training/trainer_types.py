"""The options, inputs, state and result of the compiled trainer."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tabfit.training.batches import TrainingTensors


@dataclass(frozen=True)
class CompileOptions:
    """The settings that are compiled into the XLA program, besides the model and data shape."""

    loss: str
    optimizer: str
    batch_size: int
    cosine_schedule: bool = False  # linear warmup, then cosine decay of the learning rate to 0
    beta_2: float | None = None
    # With 0, a short last batch is padded. Padding would distort batch normalization.
    last_batch_size: int = 0


class TrainerState(NamedTuple):
    """The tensors that one call of the XLA program passes to the next."""

    variables: list[Any]  # the model's, trainable ones first
    optimizer_state: list[Any]
    best_variables: list[Any]
    best_loss: Any
    best_epoch: Any
    epoch: Any
    is_stopped: Any


class TrainerInputs(NamedTuple):
    """The tensors that are constant during one fit."""

    tensors: TrainingTensors
    validation_indices: Any  # padded to the number of rows in `tensors`
    train_count: Any
    validation_count: Any
    epochs: Any
    patience: Any
    learning_rate: Any
    weight_decay: Any


@dataclass
class TrainerResult:
    """The variables after the last epoch and after the best one. Epochs are numbered from 1."""

    variables: list[np.ndarray]
    best_variables: list[np.ndarray]
    best_epoch: int
    history: np.ndarray  # (epochs, metrics)
