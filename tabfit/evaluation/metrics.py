"""Schemas of reports/metrics.json and reports/cv.json, the scores that are committed to Git."""

import json
import math
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field

from tabfit.core.errors import TabfitError
from tabfit.core.files import write_json
from tabfit.core.records import Record
from tabfit.evaluation.scores import TestScores, ValidationScores
from tabfit.evaluation.tables import format_number
from tabfit.models.ranking import rank_models
from tabfit.models.training_record import FoldRecord

BASELINES = {
    "mean_baseline": "always predicting the mean",
    "last_value_baseline": "repeating the last known value",
    "same_season_baseline": "repeating the same season's last value",
}
# Coverage causes a warning if it is below its nominal level by more than both of these.
MAX_COVERAGE_DEFICIT = 0.05
MAX_COVERAGE_STANDARD_ERRORS = 2.5


class DatasetSummary(Record):
    """Row counts, a fingerprint of the test rows, and the intervals' nominal coverage."""

    read_row_count: Annotated[int, Field(alias="rows_read")]
    dropped_row_count: Annotated[int, Field(alias="rows_dropped")]
    train_row_count: Annotated[int, Field(alias="train_rows")]
    validation_row_count: Annotated[int, Field(alias="validation_rows")]
    test_row_count: Annotated[int, Field(alias="test_rows")]
    test_fingerprint: Annotated[int, Field(alias="test_set")]
    filtered_row_count: Annotated[int | None, Field(alias="rows_filtered")] = None
    coverage_level: Annotated[float, Field(alias="level")] = 0.9


class ModelScores(Record):
    """The scores of one model or baseline. At most one of `cv` and `validation` is set."""

    test: TestScores
    cv: ValidationScores | None = None
    validation: ValidationScores | None = None
    blend_weights: Annotated[dict[str, float] | None, Field(alias="shares")] = None


class Metrics(Record):
    """All scores of a study.

    The file has `data` and each entry of `scores` at its top level, which keeps DVC's keys short.
    """

    data: DatasetSummary
    scores: dict[str, ModelScores]

    @classmethod
    def read(cls, path: str | Path) -> Self:
        if not Path(path).exists():
            raise TabfitError(f"there is no {path}; run `dvc repro` in a study")
        document = json.loads(Path(path).read_bytes())
        return cls(data=document.pop("data"), scores=document)

    def write(self, path: str | Path) -> None:
        document = self.model_dump(exclude_none=True, exclude_defaults=True)
        write_json(path, {"data": document["data"], **document["scores"]})

    @property
    def ranked_models(self) -> list[str]:
        """The model names by ascending validation MAE. Test scores never affect the ranking."""
        errors = {
            name: [validation.mae for validation in (scores.cv, scores.validation) if validation]
            for name, scores in self.scores.items()
            if name not in BASELINES
        }
        return rank_models(errors)

    @property
    def coverage_percent(self) -> str:
        """The intervals' nominal coverage, such as "90%"."""
        return f"{100 * self.data.coverage_level:g}%"

    def collect_warnings(self) -> list[str]:
        """Return a warning for each baseline that beats the best model, and for low coverage."""
        best_name = self.ranked_models[0]
        test = self.scores[best_name].test
        messages = []
        for name, description in BASELINES.items():
            if name not in self.scores:
                continue
            baseline = self.scores[name].test
            # MSE and R2 rank predictions as RMSE does.
            errors = {"MAE": (test.mae, baseline.mae), "RMSE": (test.rmse, baseline.rmse)}
            comparisons = [
                f"{metric} {format_number(error)} against {format_number(baseline_error)}"
                for metric, (error, baseline_error) in errors.items()
                if baseline_error < error
            ]
            if comparisons:
                messages.append(
                    f"The best model, {best_name}, loses to {description} on the test rows: "
                    f"{', '.join(comparisons)} ({name})."
                )
        coverage_level = self.data.coverage_level
        coverage_se = math.sqrt(coverage_level * (1 - coverage_level) / self.data.test_row_count)
        tolerance = max(MAX_COVERAGE_DEFICIT, MAX_COVERAGE_STANDARD_ERRORS * coverage_se)
        if test.coverage is not None and test.coverage < coverage_level - tolerance:
            messages.append(
                f"The {self.coverage_percent} intervals of {best_name} cover only "
                f"{test.coverage:.0%} of the test rows, which differ from the training rows. "
                "Expect low coverage on new rows."
            )
        return messages

    def to_table(
        self, model_names: list[str] | None = None, include_standard_errors: bool = False
    ) -> list[list[Any]]:
        """Return a header and one row per model, without the columns that have no values.

        With `include_standard_errors`, each cv and test error is followed by its standard error.
        """
        model_names = model_names or list(self.scores)
        rows = [self._build_row(self.scores[name], include_standard_errors) for name in model_names]
        titles = [title for title in rows[0] if any(row[title] is not None for row in rows)]
        table: list[list[Any]] = [["model", *titles]]
        for name, row in zip(model_names, rows, strict=True):
            table.append([name, *(row[title] for title in titles)])
        return table

    def _build_row(
        self, scores: ModelScores, include_standard_errors: bool
    ) -> dict[str, float | None]:
        """Map each column title to its value in `scores`."""
        cv = scores.cv
        row = {"cv MAE": cv.mae if cv else None}
        if include_standard_errors:
            row["cv MAE se"] = cv.mae_se if cv else None
            row["cv RMSE"] = cv.rmse if cv else None
            row["cv RMSE se"] = cv.rmse_se if cv else None
        else:
            row["std. error"] = cv.mae_se if cv else None
        row["validation MAE"] = scores.validation.mae if scores.validation else None
        row["test MAE"] = scores.test.mae
        row["test MAE se"] = scores.test.mae_se if include_standard_errors else None
        row["test RMSE"] = scores.test.rmse
        row["test RMSE se"] = scores.test.rmse_se if include_standard_errors else None
        row["test R2"] = scores.test.r2
        row[f"{self.coverage_percent} coverage"] = scores.test.coverage
        return row


class CrossValidationScores(Record):
    """Each model's MAE in each fold, which suffices to compare revisions with the same rows."""

    format_version: int = 1
    target: str
    row_fingerprints: Annotated[list[int], Field(alias="rows")]  # [training rows, test rows]
    folds: list[FoldRecord]
    mae: dict[str, list[float]]
