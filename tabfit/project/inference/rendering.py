"""Rendering of an inferred config as a new study's params.yaml."""

import json
from typing import Any

import jinja2

from tabfit.core.schema import Column
from tabfit.project.inference.config import InferredConfig


def render_params(config: InferredConfig) -> str:
    """Return the text of params.yaml. The template receives only built-in types."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("tabfit.project.inference", "."),  # also works in a zip file
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["yaml"] = format_yaml_value
    fold_count, repeat_count = config.cross_validation
    split_columns = config.split.columns
    return environment.get_template("params.yaml.j2").render(
        data=_build_data_section(config),
        split_method=config.split.method,
        split_column=split_columns if len(split_columns) > 1 else next(iter(split_columns), None),
        near_duplicates=config.split.merges_near_duplicates,
        fold_count=fold_count,
        repeat_count=repeat_count,
    )


def format_yaml_value(value: object) -> str:
    """Format `value` as JSON, which is valid YAML, with unprintable characters escaped.

    `dvc exp run -S` would interpolate ${...} and fail on ???. Both are replaced with their
    full-width forms, which match the same column names and missing-value tokens.
    """
    text = json.dumps(value, ensure_ascii=False).replace("${", "＄{").replace('"???"', '"？？？"')
    return "".join(char if char.isprintable() else json.dumps(char)[1:-1] for char in text)


def _build_data_section(config: InferredConfig) -> dict[str, Any]:
    """Return the values of the `data` section, by params key."""
    data_params = config.data_params
    schema = config.schema
    table_columns = [column for column in schema.columns if not column.source_column]
    used_columns = [
        column
        for column in table_columns
        if column.role != "ignored" or column.name in schema.identity
    ]
    is_decimal_point_implied = schema.delimiter != ";" and all(
        column.format.decimal != "comma" for column in table_columns
    )
    formats = {
        column.name: _dump_column_format(column, is_decimal_point_implied)
        for column in used_columns
    }
    return {
        "path": data_params.path,
        "url": data_params.url,
        "sha256": data_params.sha256,
        "target": schema.target,
        "id": schema.id,
        "weight": schema.weight,
        "series": config.split.series,
        "numeric": config.get_column_names("number"),
        "categorical": config.get_column_names("category"),
        "text": config.get_column_names("text"),
        "dates": config.get_column_names("date"),
        "ignore": config.get_column_names("ignored"),
        "trusted": data_params.trusted,
        "lenient": [column.name for column in table_columns if column.coerce_errors],
        "case_sensitive": [column.name for column in table_columns if column.case_sensitive],
        "identity": schema.identity,
        "units": {column.name: column.unit for column in used_columns if column.unit},
        "spellings": {name: settings for name, settings in formats.items() if settings},
        "missing": data_params.missing,
        "decimal": data_params.decimal,
        "date_order": data_params.date_order,
        "encoding": schema.encoding,
        "separator": schema.delimiter,
        "header_rows": schema.header_rows,
        "sheet": data_params.sheet,
        "header": data_params.header,
    }


def _dump_column_format(column: Column, is_decimal_point_implied: bool) -> dict[str, Any]:
    """Return the format settings that may be ambiguous in a later version of the table."""
    if column.value_type not in ("number", "date"):
        return {}
    settings = column.format.model_dump(exclude_defaults=True)
    if is_decimal_point_implied:
        settings.pop("decimal", None)
    return settings
