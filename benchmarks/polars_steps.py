"""The five stages before train as one plain Polars script that writes equivalent files.

The only argument is the path of a CSV or Parquet table.
"""

import sys

import numpy as np
import polars as pl

table_path = sys.argv[1]
rows = pl.read_csv(table_path) if table_path.endswith(".csv") else pl.read_parquet(table_path)
rows.write_parquet("raw.parquet", compression="uncompressed")
rows = rows.drop_nulls("y")
for name in ("clean", "encoded"):
    rows.write_parquet(f"{name}.parquet", compression="uncompressed")

hash_buckets = rows.hash_rows() % 100
split_masks = {
    "train": hash_buckets < 64,
    "validation": (hash_buckets >= 64) & (hash_buckets < 80),
    "test": hash_buckets >= 80,
}
for name, mask in split_masks.items():
    rows.filter(mask).write_parquet(f"{name}.parquet", compression="uncompressed")

numeric_table = rows.select(pl.selectors.numeric())
train_rows = numeric_table.filter(hash_buckets < 80)
train_rows.describe().write_csv("statistics.csv")
feature_names = [name for name in train_rows.columns if name != "y"]
z_scores = [
    ((pl.col(name) - train_rows[name].mean()) / train_rows[name].std()).cast(pl.Float32)
    for name in feature_names
]
test_rows = numeric_table.filter(hash_buckets >= 80)
for name, split_rows in (("train", train_rows), ("test", test_rows)):
    np.savez(f"{name}.npz", x=split_rows.select(z_scores).to_numpy(), y=split_rows["y"].to_numpy())
