"""Fit and cross-validate every entry of `models:`, and save the results in models/."""

from tabfit import stage

BACKGROUND_ROW_COUNT = 200  # training rows stored for `tabfit predict --explain`


def main() -> None:
    stage.train_models(BACKGROUND_ROW_COUNT)


if __name__ == "__main__":
    stage.run(main)
