"""Parsing and validation of params.yaml. Each section's class is defined where it is used."""

from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, field_validator

from tabfit.core.errors import TabfitError
from tabfit.core.paths import PATHS

BUILT_IN_SECTIONS = ("data", "clean", "split", "train", "models", "tune", "report")
loaded_sections: dict[str, Any] = {}  # lets a stage detect an edit made while it ran


class Section(BaseModel):
    """Base class of an immutable params.yaml section that rejects unknown keys."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        defer_build=True,
    )

    @field_validator("*", mode="before")
    @classmethod
    def _reject_boolean(cls, value: Any, info: ValidationInfo) -> Any:
        """Stop pydantic from reading true as 1."""
        annotation = cls.model_fields[str(info.field_name)].annotation
        if isinstance(value, bool) and "bool" not in str(annotation):
            raise ValueError("a boolean is not allowed; if it is a name, put it in quotes")
        return value


def read_yaml(path: Path) -> Any:
    """Parse `path` as DVC does: as YAML 1.2, in which 1e-5 is a number."""
    from ruamel.yaml import YAML, YAMLError

    try:
        return YAML(typ="safe").load(path)
    except YAMLError as error:
        raise TabfitError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None


def read_params(path: Path = PATHS.params) -> dict[str, Any]:
    """Parse a params file, and reject a section that neither tabfit nor any stage declares."""
    params = read_yaml(path) or {}
    for name in params:
        if name not in BUILT_IN_SECTIONS and name not in _list_declared_sections(path):
            raise TabfitError(
                f"{path}: unknown section {name!r}; allowed: {', '.join(BUILT_IN_SECTIONS)}"
            )
    return params


def get_stage_sections(definition: dict[str, Any]) -> set[str]:
    """Return the sections of params.yaml that a stage definition of dvc.yaml depends on."""
    keys = definition.get("do", definition).get("params", [])
    return {key.partition(".")[0] for key in keys if isinstance(key, str)}


def read_section(name: str) -> Any:
    """Return one section of params.yaml without validation, or {} if it is absent."""
    loaded_sections[name] = read_params().get(name)
    return loaded_sections[name] or {}


def load[S: Section](name: str, section_type: type[S]) -> S:
    """Read the section `name` of params.yaml, and validate it as a `section_type`."""
    return validate_section(name, section_type, read_section(name))


def validate_section[S: Section](prefix: str, section_type: type[S], values: Any) -> S:
    """Validate `values`. An error names the key under `prefix`, its value and what is allowed."""
    try:
        return section_type.model_validate(values)
    except ValidationError as validation_error:
        # An unknown key is usually a typo, and explains the other errors.
        error = min(validation_error.errors(), key=lambda error: error["type"] != "extra_forbidden")
    key = ".".join([prefix, *map(str, error["loc"])])
    reason = error["msg"].removeprefix("Value error, ")
    if error["type"] == "missing":
        raise TabfitError(f"{PATHS.params}: {key} is required")
    if not error["loc"] and error["type"] == "value_error":
        raise TabfitError(f"{PATHS.params}: {key}: {reason}")
    if error["type"] == "extra_forbidden":
        reason = _describe_unknown_key(section_type, list(map(str, error["loc"])))
    raise TabfitError(f"{PATHS.params}: {key} = {error['input']!r}: {reason}")


def _describe_unknown_key(section_type: Any, key_path: list[str]) -> str:
    for parent_key in key_path[:-1]:
        section_type = section_type.model_fields[parent_key].annotation.__args__[0]
    matches = get_close_matches(key_path[-1], section_type.model_fields, n=1)
    suggestion = f" (did you mean {matches[0]}?)" if matches else ""
    return f"unknown key{suggestion}; allowed: {', '.join(section_type.model_fields)}"


def _list_declared_sections(params_path: Path) -> set[str]:
    pipeline_path = params_path.with_name(PATHS.pipeline.name)
    definitions = read_yaml(pipeline_path)["stages"].values() if pipeline_path.exists() else []
    return {name for definition in definitions for name in get_stage_sections(definition)}
