"""Read the source table into data/raw.parquet, and its column roles into data/schema.json."""

from tabfit import stage


def main() -> None:
    stage.download_table()


if __name__ == "__main__":
    stage.run(main)
