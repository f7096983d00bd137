"""An ensemble of small networks from several presets, weighted by their out-of-fold errors."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from pydantic import Field

from tabfit.models.model import Model, TrainingHistory
from tabfit.models.network_model import NetworkModel
from tabfit.models.neural_network import Network
from tabfit.training.ensemble_weights import allocate_members
from tabfit.training.estimators.base import EstimatorConfig, FitContext, check_convergence
from tabfit.training.estimators.mlp import build_initial_variables, get_network_trainer
from tabfit.training.input_transforms import EMBEDDING_WIDTH, fit_input_transforms
from tabfit.training.memory import check_network_memory
from tabfit.training.trainer import generate_permutations
from tabfit.training.trainer_types import CompileOptions

HIDDEN_LAYER_COUNT = 3
DEFAULT_MEMBER_COUNT = 6
SMALL_TABLE_ROWS = 3000
LARGE_TABLE_ROWS = 12_000
MAX_DEFAULT_EPOCHS = 150
EPOCH_DECAY_ROWS = 2000  # above this, the default epochs fall with the square root of the rows
MAX_TRAINING_SAMPLES = 1_500_000  # rows times default epochs, per network
BATCHES_PER_EPOCH = 24


@dataclass(frozen=True)
class NetworkPreset:
    """The architecture and optimizer settings of one variant."""

    activation: str = "silu"
    optimizer: str = "muon"
    encoding_gain: float = 1  # scales the piecewise-linear encoding of the inputs
    whitening_gain: float = 1  # scales the whitened inputs
    lr_multiplier: float = 2
    weight_decay: float = 0.1
    epoch_multiplier: float = 1.0
    dropout: float = 0.0
    log_skewed_target: bool = False


# The names are stored in model files, and each preset's position seeds its networks.
NETWORK_PRESETS = {
    "exact": NetworkPreset(encoding_gain=3),
    "sharp": NetworkPreset(
        activation="relu",
        optimizer="adamw",
        encoding_gain=3,
        whitening_gain=0.3,
        lr_multiplier=1,
        weight_decay=0.01,
    ),
    "brief": NetworkPreset(whitening_gain=0, epoch_multiplier=0.15),
    "smooth": NetworkPreset(encoding_gain=0, log_skewed_target=True),
    "robust": NetworkPreset(activation="relu", dropout=0.15),
}


class EnsembleEstimator(EstimatorConfig):
    """`kind: ensemble`. The defaults of `width` and `epochs` depend on the number of rows."""

    members: int | None = Field(None, ge=1, le=100)
    width: int | None = Field(None, ge=1, le=8192)
    epochs: int | None = Field(None, ge=1, le=100_000)
    bins: int = Field(32, ge=0, le=1024)
    learning_rate: float = Field(0.01, gt=0)

    uses_unscaled_inputs: ClassVar = False
    search_space: ClassVar = {
        "learning_rate": {"low": 0.002, "high": 0.04, "log": True},
        "epochs": {"low": 20, "high": 300, "log": True},
    }

    def get_variants(self, row_count: int) -> list[str]:
        if row_count < SMALL_TABLE_ROWS:
            return ["exact", "sharp", "brief"]
        return ["robust", "exact", "smooth", "brief"]

    def get_member_counts(self, row_count: int, variant_weights: np.ndarray | None) -> list[int]:
        member_count = self.members or DEFAULT_MEMBER_COUNT
        if variant_weights is None:
            return [math.ceil(member_count / DEFAULT_MEMBER_COUNT)] * len(
                self.get_variants(row_count)
            )
        return allocate_members(variant_weights, member_count)

    def fit_member(self, context: FitContext, variant: str, member_index: int) -> Model:
        """Train one network of the preset `variant` on all fit rows, without early stopping."""
        preset = NETWORK_PRESETS[variant]
        fit_indices = np.sort(context.fold.fit_indices)
        row_count = len(context.y)
        z_scores = context.x.z_scores
        use_log = preset.log_skewed_target and context.is_target_skewed
        target_transform, y = context.transform_target(log=use_log)
        preset_index = list(NETWORK_PRESETS).index(variant)
        rng = np.random.default_rng([*context.seed, preset_index, member_index])
        width = self.width or (64 if row_count < LARGE_TABLE_ROWS else 128)
        batch_size = _choose_batch_size(row_count)
        check_network_memory([z_scores.shape[1], *[width] * HIDDEN_LAYER_COUNT], batch_size)

        input_transforms = fit_input_transforms(
            z_scores, y, fit_indices, self.bins, preset.encoding_gain, preset.whitening_gain
        )
        activations = [*[preset.activation] * HIDDEN_LAYER_COUNT, "linear"]
        network = Network([], activations, target_transform, *input_transforms)
        network.weights = _initialize_weights(network, width, rng)
        options = CompileOptions(
            "mse", preset.optimizer, batch_size, cosine_schedule=True, beta_2=0.95
        )
        trainer = get_network_trainer(network, context, options, preset.dropout)
        base_epochs = self.epochs or _choose_epochs(row_count)
        result = trainer.fit(
            build_initial_variables(network, trainer, rng),
            z_scores,
            y,
            generate_permutations(fit_indices, rng),
            validation_indices=fit_indices[:0],
            epochs=max(round(base_epochs * preset.epoch_multiplier), 1),
            learning_rate=self.learning_rate * preset.lr_multiplier,
            weight_decay=preset.weight_decay,
            sample_weight=context.sample_weight,
            on_progress=context.on_progress,
        )
        history = TrainingHistory(
            result.history,
            result.best_epoch,
            f"ran all epochs of the variant {variant}",
            target_transform.scale,
            target_transform.log,
        )
        check_convergence(history, y)
        network.weights = result.variables[: len(network.weights)]
        return NetworkModel([network], [1.0], history)


def _choose_batch_size(row_count: int) -> int:
    """Aim for BATCHES_PER_EPOCH with a multiple of 16, but use at most a quarter of the rows."""
    batch_size = np.clip(16 * round(row_count / BATCHES_PER_EPOCH / 16), 64, 512)
    return int(min(batch_size, max(row_count // 4, 4)))


def _choose_epochs(row_count: int) -> float:
    epochs = MAX_DEFAULT_EPOCHS * min(1, (EPOCH_DECAY_ROWS / row_count) ** 0.5)
    return min(epochs, MAX_TRAINING_SAMPLES / row_count)


def _initialize_weights(network: Network, width: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Draw initial weights. A zero output layer starts at the mean (Holzmüller et al. 2024)."""
    weights = []
    input_count = network.input_count
    if network.piecewise_encoding:
        weights.append(
            rng.normal(0, 0.1, (*network.piecewise_encoding.input_scale.shape, EMBEDDING_WIDTH))
        )
        input_count += EMBEDDING_WIDTH * len(network.piecewise_encoding.input_scale)
    if network.whitening:
        input_count += len(network.whitening.offset)
    for fan_in in (input_count, *[width] * (HIDDEN_LAYER_COUNT - 1)):
        weights += [rng.uniform(-1, 1, (fan_in, width)) * np.sqrt(3 / fan_in), np.zeros(width)]
    weights += [np.zeros((width, 1)), np.zeros(1)]
    return [weight.astype(np.float32) for weight in weights]
