"""The models/ directory, which contains all that prediction needs. It loads without TensorFlow."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, computed_field

from tabfit.core.errors import TabfitError, format_names
from tabfit.core.files import read_json
from tabfit.core.records import Record
from tabfit.core.schema import Schema
from tabfit.migrations.model_manifest import migrate_model_manifest
from tabfit.models.intervals import PredictionInterval
from tabfit.models.stored_model import StoredModel
from tabfit.prepare.features import FeatureSet
from tabfit.prepare.preprocessing import Preprocessor
from tabfit.prepare.profile import DataProfile

FORMAT_VERSION = 2
MANIFEST_FILE = "study.json"
BACKGROUND_FILE = "#background.parquet"  # training rows against which predictions are explained
REFIT_DIRECTORY = "refit"  # contains the models that train.refit fits on every row
REFIT_PREPROCESSOR_FILE = f"{REFIT_DIRECTORY}/#preprocessor.json"


class ModelManifest(Record):
    """models/study.json. `ranking` lists the best model first, chosen without the test rows."""

    format_version: int = FORMAT_VERSION
    table_schema: Annotated[Schema, Field(alias="table")]
    features: FeatureSet
    preprocessor: Preprocessor
    intervals: dict[str, PredictionInterval | None]
    ranking: list[str]
    coverage_level: Annotated[float, Field(alias="level")] = 0.9
    profile: DataProfile = DataProfile()

    @computed_field  # type: ignore[prop-decorator]
    @property
    def best(self) -> str:
        return self.ranking[0]


@dataclass
class ModelStore:
    """The validated models in `directory` or, with `is_refit`, those fitted on every row."""

    directory: Path
    manifest: ModelManifest
    is_refit: bool = False

    @classmethod
    def open(cls, directory: Path) -> Self:
        """Read the manifest, migrating it if an earlier release wrote it."""
        path = directory / MANIFEST_FILE
        if not path.exists():
            raise TabfitError(
                f"no trained models in {directory.resolve()}; "
                "run `dvc repro` or `dvc pull` in a study"
            )
        try:
            content = read_json(path)
            if content["format_version"] > FORMAT_VERSION:
                raise TabfitError(
                    f"{path} has format version {content['format_version']}, and this tabfit "
                    f"reads up to version {FORMAT_VERSION}; upgrade tabfit"
                )
            return cls(directory, ModelManifest.model_validate(migrate_model_manifest(content)))
        except ValueError, KeyError:
            raise TabfitError(f"{path} is corrupt; restore it with `dvc checkout`") from None

    def select_refit_models(self) -> ModelStore:
        """Return the models that `predict` and `export` use: the refitted ones, if any."""
        return ModelStore(
            self.directory, self.manifest, (self.directory / REFIT_PREPROCESSOR_FILE).exists()
        )

    @property
    def best_model_name(self) -> str:
        return self.manifest.best

    @cached_property
    def preprocessor(self) -> Preprocessor:
        if self.is_refit:
            return Preprocessor.read(self.directory / REFIT_PREPROCESSOR_FILE)
        return self.manifest.preprocessor

    def resolve_model_name(self, name: str | None) -> str:
        """Validate a model name. None and "best" select the best model."""
        if name is None or name == "best":
            return self.best_model_name
        if name not in self.manifest.intervals:
            raise TabfitError(
                f"there is no model {name!r}; the study has {format_names(self.manifest.intervals)}"
            )
        return name

    def get_model_path(self, name: str, suffix: str) -> Path:
        directory = self.directory / REFIT_DIRECTORY if self.is_refit else self.directory
        return directory / f"{name}{suffix}"

    def get_background_path(self) -> Path:
        path = self.directory / BACKGROUND_FILE
        if not path.exists():
            raise TabfitError(
                "these models have no background rows for explanations; "
                "run `tabfit upgrade` and `dvc repro`"
            )
        return path

    def load_model(self, name: str) -> StoredModel:
        """Load a model, and the other models that it blends."""
        model = StoredModel.read(
            self.get_model_path(self.resolve_model_name(name), ".npz"), self.directory.parent
        )
        model.link_members(self.load_model)
        return model
