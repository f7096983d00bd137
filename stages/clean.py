"""Count missing values, and write the usable rows to data/clean.parquet."""

from tabfit import stage

MAX_DROPPED_FRACTION = 0.2  # `clean.missing: drop` fails if it would drop more of the rows
MAX_LISTED_COLUMNS = 30  # for a wider table, only columns with missing values are printed


def main() -> None:
    stage.clean_table(MAX_DROPPED_FRACTION, MAX_LISTED_COLUMNS)


if __name__ == "__main__":
    stage.run(main)
