"""Writes and reads a trained model's files. `stem` is their common path without a suffix."""

from pathlib import Path

from tabfit.core.files import read_json, write_json, write_text
from tabfit.core.spreadsheet import write_csv
from tabfit.models.keras_files import build_keras_model, format_keras_summary, save_keras_model
from tabfit.models.stored_model import StoredModel, get_stored_class_name
from tabfit.models.training_record import HistoryRecord


def save_model(
    model: StoredModel, input_count: int, stem: Path, variant_weights: dict[str, float]
) -> list[Path]:
    """Write the model and its summary, and return the paths of all its files.

    The Keras file, the training history and the variant weights are written if the model has them.
    """
    model.write(Path(f"{stem}.npz"))
    summary_lines = []
    if keras_model := build_keras_model(model, input_count):
        save_keras_model(keras_model, Path(f"{stem}.keras"))
        summary_lines.append(format_keras_summary(keras_model))
    if history := model.history:
        record = HistoryRecord(
            best_epoch=history.best_epoch,
            epoch_count=len(history.epoch_metrics),
            stop_reason=history.stop_reason,
            log_scale=history.log_scale,
        )
        record.write(f"{stem}.curve.json")
        write_csv(f"{stem}.history.csv", history.to_frame())
        summary_lines.append(record.stop_summary)
    has_variants = len(variant_weights) > 1
    if has_variants:
        write_json(f"{stem}.variants.json", variant_weights)
    weights = model.get_blend_weights() or (variant_weights if has_variants else {})
    summary_lines += [f"{name}: {weight:.0%}" for name, weight in weights.items()]
    summary = "\n".join(summary_lines or [get_stored_class_name(model.base_model)])
    write_text(f"{stem}.summary.txt", summary + "\n")
    return sorted(stem.parent.glob(f"{stem.name}.*"))


def read_history_record(stem: Path) -> HistoryRecord | None:
    """Read the summary of the model's training history, if it has one."""
    path = Path(f"{stem}.curve.json")
    return HistoryRecord.read(path) if path.exists() else None


def read_variant_weights(stem: Path) -> dict[str, float]:
    """Read the weight of each variant; empty for a model with a single variant."""
    path = Path(f"{stem}.variants.json")
    return dict(read_json(path)) if path.exists() else {}
