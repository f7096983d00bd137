"""Edits params.yaml, preserving its comments, order and quotes."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ruamel.yaml import YAML

from tabfit.core.files import write_atomically
from tabfit.core.paths import PATHS


def create_round_trip_yaml() -> YAML:
    """Return a YAML parser that writes a document back with its comments and long lines."""
    yaml = YAML()
    yaml.preserve_quotes = True
    yaml.width = 4096
    yaml.representer.add_representer(
        type(None), lambda dumper, _: dumper.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    return yaml


@contextmanager
def edit_params() -> Iterator[Any]:
    """Yield the parsed params.yaml, and write it back if the block succeeds."""
    yaml = create_round_trip_yaml()
    params = yaml.load(PATHS.params)
    yield params
    with write_atomically(PATHS.params) as temp_path:
        yaml.dump(params, temp_path)


def to_flow_style(value: Any) -> Any:
    """Return `value` such that a list or mapping is written on one line, in brackets."""
    if not isinstance(value, list | dict):
        return value
    return YAML().load(json.dumps(value, ensure_ascii=False))
