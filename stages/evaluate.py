"""Score the models, and write reports/metrics.json and the test predictions."""

from tabfit import stage

MAX_IMPORTANCE_ROWS = 20_000  # test rows used for permutation importance


def main() -> None:
    stage.evaluate_models(MAX_IMPORTANCE_ROWS)


if __name__ == "__main__":
    stage.run(main)
