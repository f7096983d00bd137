"""Writes training histories as TensorBoard event files. TensorBoard need not be installed."""

import pandas as pd

from tabfit.core.paths import PATHS
from tabfit.models.backend import tf


def write_tensorboard_logs(model_name: str, history: pd.DataFrame) -> None:
    """Write `history` with the run names and tags of Keras's TensorBoard callback."""
    summary_class = tf.compat.v1.Summary
    for run_name, prefix in (("train", ""), ("validation", "val_")):
        writer = tf.summary.create_file_writer(str(PATHS.tensorboard_logs / model_name / run_name))
        with writer.as_default():
            for row in history.dropna(subset=f"{prefix}loss").to_dict("records"):
                values = [
                    summary_class.Value(tag=f"epoch_{metric}", simple_value=row[prefix + metric])
                    for metric in ("loss", "mae", "mse")
                ]
                tf.summary.experimental.write_raw_pb(
                    summary_class(value=values).SerializeToString(), row["epoch"]
                )
        writer.close()
