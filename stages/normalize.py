"""Fit the preprocessor on the training rows, and write data/train.npz and data/test.npz."""

from tabfit import stage

MAX_SAMPLE_ROWS = 20_000  # of data/sample.parquet, which figures and drift tests use
MAX_SAMPLE_CELLS = 1_000_000


def main() -> None:
    stage.normalize_features(MAX_SAMPLE_ROWS, MAX_SAMPLE_CELLS)


if __name__ == "__main__":
    stage.run(main)
