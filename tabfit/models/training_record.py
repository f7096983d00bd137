"""The schema of models/training.json: the validation folds and each model's training summary."""

from typing import Annotated, Literal

from pydantic import Field

from tabfit.core.records import Record

ValidationMethod = Literal["cross-validation", "validation", "none"]
FOLD_COLUMN = "#fold"
Y_TRUE_COLUMN = "#true"


class FoldRecord(Record):
    """The size of one fold, and a `fingerprint` that changes with its evaluation rows."""

    fit_row_count: Annotated[int, Field(alias="seen_rows")]
    eval_row_count: Annotated[int, Field(alias="scored_rows")]
    fingerprint: int


class HistoryRecord(Record):
    """A `TrainingHistory` without the metrics of each epoch."""

    best_epoch: int
    epoch_count: Annotated[int, Field(alias="epochs")]
    stop_reason: Annotated[str, Field(alias="stopped")]
    log_scale: bool

    @property
    def stop_summary(self) -> str:
        """The stop reason, preceded by the best epoch if there were several."""
        if self.epoch_count == 1:
            return self.stop_reason
        return f"Best epoch {self.best_epoch} of {self.epoch_count}: {self.stop_reason}"


class TrainingRecord(Record):
    """The contents of models/training.json."""

    method: ValidationMethod
    folds: list[FoldRecord]
    models: dict[str, HistoryRecord | None]
    filtered_row_count: Annotated[int, Field(alias="rows_filtered")] = 0  # by keep_for_training
