"""The `train:` section of params.yaml."""

from pydantic import Field, field_validator

from tabfit.core.params import Section


class TrainParams(Section):
    """Cross-validation, target and interval settings that apply to every model."""

    seed: int = Field(0, ge=0)
    folds: int = Field(5, ge=0, le=100)
    repeats: int = Field(2, ge=1, le=100)
    log_target: bool = False
    nonnegative: bool | None = None
    level: float = Field(0.9, ge=0.5, le=0.999)
    refit: bool = False
    tensorboard: bool = False

    @field_validator("folds")
    @classmethod
    def _reject_single_fold(cls, folds: int) -> int:
        if folds == 1:
            raise ValueError("use 2 or more, or 0 for no cross-validation")
        return folds
