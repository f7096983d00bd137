"""Add custom features, one-hot columns and date features, and write data/encoded.parquet."""

from tabfit import stage


def main() -> None:
    stage.encode_features()


if __name__ == "__main__":
    stage.run(main)
