"""`tabfit new`: creates a study of the user's table, or an example study."""

import re
import shlex
from argparse import Namespace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from tabfit.core.errors import TabfitError, format_names
from tabfit.core.params import read_params, validate_section
from tabfit.core.paths import PATHS
from tabfit.evaluation.tables import format_text_table
from tabfit.ingest.errors import FixableDataError, SuggestedFix, get_flag_name
from tabfit.ingest.fetch import fetch_file, redact_url
from tabfit.ingest.params import DataParams, is_url
from tabfit.ingest.roles import assign_roles
from tabfit.ingest.sources import open_raw_table, prefix_errors
from tabfit.project.inference.config import InferredConfig, infer_config
from tabfit.project.inference.rendering import render_params
from tabfit.project.inference.split_choice import SplitRequest
from tabfit.project.resources import RESOURCES_ROOT
from tabfit.project.scaffold import StudyContent, check_directory_empty, create_study
from tabfit.project.source_tables import check_outside_source, choose_source_path

DEFAULT_STUDY = "auto-mpg"


def run(arguments: Namespace) -> None:
    directory: Path = arguments.directory
    check_directory_empty(directory)
    if arguments.data and not is_url(arguments.data):
        check_outside_source(Path(arguments.data), directory)
    flags = {
        key: value
        for key, value in vars(arguments).items()
        if key in DataParams.model_fields and value not in (None, [])
    }
    split_request = SplitRequest(arguments.split, arguments.group, arguments.time)
    if arguments.study or not arguments.data:
        if flag_names := [*map(get_flag_name, flags), *split_request.to_flags()]:
            raise TabfitError(f"{flag_names[0]} goes with --data and no --study")
        content = _load_example_study(arguments.study or DEFAULT_STUDY, arguments.data)
    elif not arguments.target:
        raise TabfitError("--data needs --target, the column to predict")
    elif len(arguments.target) > 1:
        raise TabfitError(
            f"--target names {format_names(arguments.target)}, but a study predicts one column of "
            "numbers. Make a study for each, and --ignore the others in it"
        )
    else:
        flags["target"] = arguments.target[0]
        content = _infer_study(directory, arguments.data, flags, split_request)

    if create_study(directory, content):
        print("\nThe study is committed as a subdirectory of the Git repository around it.")
    print(f"\nThe study is ready. Run it with: cd {shlex.quote(str(directory))} && dvc repro")


def _infer_study(
    directory: Path, source: str, flags: dict[str, Any], split_request: SplitRequest
) -> StudyContent:
    """Infer the params for the file or URL `source`, and print the reason for each choice."""
    path = _fetch_source(source)
    params = validate_section("data", DataParams, flags | _describe_source(source, path))
    source_name = redact_url(source) if is_url(source) else source
    with prefix_errors(source_name):
        try:
            config = infer_config(path, params, split_request)
            errors = config.errors
        except FixableDataError as error:
            errors = [error]
        except TabfitError as error:
            # The settings that the message names came from flags.
            message = re.sub(r"^data\.(\w+)", lambda match: get_flag_name(match[1]), str(error))
            raise TabfitError(message) from None
        if errors:
            command = ["tabfit", "new", str(directory), "--data", source_name]
            command += split_request.to_flags()
            raise TabfitError(_replace_control_characters(_format_errors(errors, command, flags)))
    _print_config(config)
    return StudyContent(render_params(config), None if params.url else path, config.is_large)


def _describe_source(source: str, path: Path) -> dict[str, str]:
    """Return the `data` keys that locate the table. `path` is its local file."""
    if not is_url(source):
        return {"path": choose_source_path(path.resolve().name).as_posix()}
    url = urlsplit(source)
    if "@" in url.netloc or url.query:  # a login or query may be secret, so only the file is kept
        return {"path": choose_source_path(Path(url.path).name).as_posix()}
    return {"path": PATHS.sources_readme.as_posix(), "url": source, "sha256": path.name}


def _print_config(config: InferredConfig) -> None:
    roles = [
        [column.name, column.role, config.role_reasons[column.name]] for column in config.columns
    ]
    lines = [
        f"{config.row_count:,} rows",
        format_text_table([["column", "role", "reason"], *roles]),
        *config.diagnostics,
    ]
    print(_replace_control_characters("\n".join(lines)))


def _format_errors(
    errors: list[FixableDataError], command: list[str], flags: dict[str, Any]
) -> str:
    """List every error, then `command` with the likeliest fix for each."""
    fixed_flags = dict(flags)
    for fix in (error.fixes[0] for error in errors if error.fixes):
        if fix.is_choice:
            fixed_flags.setdefault(fix.key, fix.values[0])
        else:
            fixed_flags[fix.key] = [*dict.fromkeys([*fixed_flags.get(fix.key, []), *fix.values])]
    lines = [error.format_message(SuggestedFix.format_as_flag) for error in errors]
    text = lines[0] if len(lines) == 1 else "\n- ".join([f"{len(lines)} problems:", *lines])
    if fixed_flags != flags:
        fix_command = shlex.join([*command, *_format_flags(fixed_flags)])
        text += f"\nIf the first choice is right, run: {fix_command}"
    return text


def _format_flags(flags: dict[str, Any]) -> list[str]:
    arguments = []
    for key, values in flags.items():
        for value in values if isinstance(values, list) else [values]:
            if isinstance(value, bool):
                arguments.append(get_flag_name(key if value else f"no_{key}"))
            elif str(value).startswith("-"):
                arguments.append(f"{get_flag_name(key)}={value}")
            else:
                arguments += [get_flag_name(key), str(value)]
    return arguments


def _replace_control_characters(text: str) -> str:
    """Keep a table's text from sending escape sequences to the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "?", text)


def _load_example_study(name: str, source: str | None) -> StudyContent:
    params_path = RESOURCES_ROOT / (
        PATHS.params if name == DEFAULT_STUDY else f"studies/{name}.yaml"
    )
    params_text = params_path.read_text(encoding="utf-8")
    params = validate_section("data", DataParams, read_params(params_path)["data"])
    if (RESOURCES_ROOT / params.path).exists():
        if source:
            raise TabfitError(
                f"the study {name} has its own table; for yours, pass --target and no --study"
            )
        return StudyContent(params_text)
    if not source:
        raise TabfitError(
            f"the study {name} needs your copy of {Path(params.path).name}: add --data FILE"
        )
    path = _fetch_source(source)
    with prefix_errors(path):
        assign_roles(open_raw_table(path, params, params.target), params)
    return StudyContent(params_text, path)


def _fetch_source(source: str) -> Path:
    if not is_url(source):
        return Path(source)
    with prefix_errors(redact_url(source)):
        return fetch_file(source, None)
