"""Split the rows into data/train.parquet, data/validation.parquet and data/test.parquet."""

from tabfit import stage


def main() -> None:
    stage.split_rows()


if __name__ == "__main__":
    stage.run(main)
