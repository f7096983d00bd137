"""Train a network with two hidden layers, and print the time in seconds.

The arguments are LIBRARY WORKLOAD WIDTH. trainer.py passes the same ones to release 0.1.0's version
of this module. The workload `classic` has the shape of the Auto MPG exercise and includes
compilation. `large` is one epoch of Adam over a million rows in batches of 256, after a warm-up
epoch. Each library is imported where it is used, because no environment has all four.
"""

import sys
import time
from collections.abc import Callable

import numpy as np

TrainFunction = Callable[[], object]
CLASSIC_SHAPE = (314, 9)
CLASSIC_TRAIN_ROW_COUNT = 251  # the other 20% are validation rows
LARGE_SHAPE = (1_000_000, 20)
BATCH_SIZE = 256


def build_tabfit_trainer(
    x: np.ndarray, y: np.ndarray, width: int, is_classic: bool
) -> TrainFunction:
    """Return a function that fits an `mlp`, whose defaults are those of the classic workload."""
    import stages  # noqa: F401  (configures the libraries as a stage does)
    from tabfit.prepare.feature_matrices import FeatureLayout, FeatureMatrices
    from tabfit.prepare.splitting import Fold
    from tabfit.training.estimators.base import FitContext
    from tabfit.training.estimators.mlp import MlpEstimator

    params: dict[str, object] = {"kind": "mlp", "hidden": [width, width]}
    if not is_classic:
        params |= {"optimizer": "adam", "epochs": 1, "batch_size": BATCH_SIZE}
    estimator = MlpEstimator.model_validate(params)

    layout = FeatureLayout(
        source_names=[f"x{index}" for index in range(x.shape[1])],
        z_score_source_indices=np.arange(x.shape[1]),
        value_source_indices=np.arange(0),
        value_names=[],
        categorical_indices=[],
    )
    train_row_count = CLASSIC_TRAIN_ROW_COUNT if is_classic else len(y)
    train_indices, validation_indices = np.split(np.arange(len(y)), [train_row_count])
    context = FitContext(
        x=FeatureMatrices(z_scores=x, values=x[:, :0], layout=layout).align_for_training(),
        y=y,
        sample_weight=None,
        split_keys=train_indices,
        is_sequential=False,
        fold=Fold(train_indices, validation_indices, eval_indices=validation_indices),
        seed=[0],
    )
    return lambda: estimator.fit(context)


def build_keras_trainer(
    x: np.ndarray, y: np.ndarray, width: int, is_classic: bool
) -> TrainFunction:
    """Return a function that calls `model.fit`, with XLA for the large workload."""
    import keras

    hidden_layers = [keras.layers.Dense(width, "relu") for _ in range(2)]
    model = keras.Sequential([*hidden_layers, keras.layers.Dense(1)])
    if is_classic:
        model.compile("rmsprop", "mse", metrics=["mae", "mse"])
        return lambda: model.fit(x, y, epochs=1000, validation_split=0.2, verbose=0)
    model.compile("adam", "mse", steps_per_execution=100, jit_compile=True)
    return lambda: model.fit(x, y, batch_size=BATCH_SIZE, verbose=0)


def build_pytorch_trainer(
    x: np.ndarray, y: np.ndarray, width: int, is_classic: bool
) -> TrainFunction:
    """Return a function that trains one epoch of the large workload in eager mode."""
    import torch
    from torch.nn import Linear, ReLU, Sequential

    model = Sequential(
        Linear(x.shape[1], width), ReLU(), Linear(width, width), ReLU(), Linear(width, 1)
    )
    optimizer = torch.optim.Adam(model.parameters())
    inputs = torch.from_numpy(x)
    targets = torch.from_numpy(y[:, None])

    def train_epoch() -> None:
        for indices in torch.randperm(len(x)).split(BATCH_SIZE):
            optimizer.zero_grad()
            torch.nn.functional.mse_loss(model(inputs[indices]), targets[indices]).backward()
            optimizer.step()

    return train_epoch


def build_sklearn_trainer(
    x: np.ndarray, y: np.ndarray, width: int, is_classic: bool
) -> TrainFunction:
    """Return a function that trains an MLPRegressor for one epoch of the large workload."""
    from sklearn.neural_network import MLPRegressor

    model = MLPRegressor(hidden_layer_sizes=(width, width), batch_size=BATCH_SIZE)
    return lambda: model.partial_fit(x, y)


TRAINER_BUILDERS = {
    "tabfit": build_tabfit_trainer,
    "keras": build_keras_trainer,
    "pytorch": build_pytorch_trainer,
    "sklearn": build_sklearn_trainer,
}


def main(library: str, workload: str, width: str) -> None:
    is_classic = workload == "classic"
    rng = np.random.default_rng(0)
    x = rng.standard_normal(CLASSIC_SHAPE if is_classic else LARGE_SHAPE, np.float32)
    y = np.sin(x[:, 0]) + x[:, 1] * x[:, 2] + rng.standard_normal(len(x), np.float32) / 10
    train_model = TRAINER_BUILDERS[library](x, y, int(width), is_classic)
    if not is_classic:
        train_model()  # the warm-up epoch
    start_time = time.perf_counter()
    train_model()
    print(time.perf_counter() - start_time)


if __name__ == "__main__":
    main(*sys.argv[1:])
