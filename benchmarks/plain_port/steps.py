"""A plain pandas and Keras port of the Auto MPG exercise: the baseline for `dvc repro`."""

import sys

import numpy as np
import pandas as pd


def download_table() -> None:
    """Convert the source table to Parquet."""
    pd.read_csv("Auto.data", sep=r"\s+", na_values="?").to_parquet("raw.parquet")


def clean_table() -> None:
    """Drop the name column and the rows with missing values."""
    pd.read_parquet("raw.parquet").drop(columns="name").dropna().to_parquet("clean.parquet")


def encode_features() -> None:
    """One-hot encode the origin."""
    table = pd.get_dummies(pd.read_parquet("clean.parquet"), columns=["origin"], dtype=float)
    table.to_parquet("encoded.parquet")


def split_rows() -> None:
    """Split the rows into 80% for training and 20% for testing."""
    table = pd.read_parquet("encoded.parquet")
    train_rows = table.sample(frac=0.8, random_state=0)
    train_rows.to_parquet("train.parquet")
    table.drop(train_rows.index).to_parquet("test.parquet")


def normalize_features() -> None:
    """Standardize the features with the statistics of the training rows."""
    x_train = pd.read_parquet("train.parquet")
    x_test = pd.read_parquet("test.parquet")
    y_train = x_train.pop("mpg")
    y_test = x_test.pop("mpg")
    mean = x_train.mean()
    std = x_train.std()
    np.savez(
        "arrays.npz",
        x_train=(x_train - mean) / std,
        y_train=y_train,
        x_test=(x_test - mean) / std,
        y_test=y_test,
    )


def train_models() -> None:
    """Train one network for 1,000 epochs, and one with early stopping."""
    import keras

    arrays = np.load("arrays.npz")
    keras.utils.set_random_seed(0)
    early_stopping = keras.callbacks.EarlyStopping(patience=10, restore_best_weights=True)
    for name, callbacks in (("mlp", []), ("early", [early_stopping])):
        hidden_layers = [keras.layers.Dense(64, "relu") for _ in range(2)]
        model = keras.Sequential([*hidden_layers, keras.layers.Dense(1)])
        model.compile(keras.optimizers.RMSprop(0.001), "mse", metrics=["mae", "mse"])
        history = model.fit(
            arrays["x_train"],
            arrays["y_train"],
            epochs=1000,
            validation_split=0.2,
            callbacks=callbacks,
            verbose=0,
        )
        pd.DataFrame(history.history).to_csv(f"{name}.csv")
        model.save(f"{name}.keras")


def evaluate_models() -> None:
    """Predict the test rows, and print each model's MAE."""
    import keras

    arrays = np.load("arrays.npz")
    predictions = pd.DataFrame({"y_true": arrays["y_test"]})
    for name in ("mlp", "early"):
        model = keras.saving.load_model(f"{name}.keras")
        predictions[name] = model.predict(arrays["x_test"], verbose=0)
        print(name, (predictions[name] - predictions["y_true"]).abs().mean())
    predictions.to_parquet("predictions.parquet")


def plot_results() -> None:
    """Draw the pair plot, the learning curves, and the test predictions and errors."""
    import matplotlib.pyplot as plt

    pair_columns = ["mpg", "cylinders", "displacement", "weight"]
    pd.plotting.scatter_matrix(pd.read_parquet("train.parquet")[pair_columns], diagonal="kde")
    plt.savefig("pairs.png")

    _, axes = plt.subplots(2, 2)
    for name, row_axes in zip(("mlp", "early"), axes, strict=True):
        for metric, ax in zip(("mae", "mse"), row_axes, strict=True):
            pd.read_csv(f"{name}.csv")[[metric, f"val_{metric}"]].plot(ax=ax)
    plt.savefig("curves.png")

    predictions = pd.read_parquet("predictions.parquet")
    _, (scatter_ax, histogram_ax) = plt.subplots(1, 2)
    scatter_ax.scatter(predictions["y_true"], predictions["early"])
    histogram_ax.hist(predictions["early"] - predictions["y_true"], bins=25)
    plt.savefig("predictions.png")


STAGES = {
    "download": download_table,
    "clean": clean_table,
    "encode": encode_features,
    "split": split_rows,
    "normalize": normalize_features,
    "train": train_models,
    "evaluate": evaluate_models,
    "plot": plot_results,
}

if __name__ == "__main__":
    STAGES[sys.argv[1]]()
