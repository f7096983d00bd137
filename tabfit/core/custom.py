"""Access to the user's code in a study's custom/ directory, and reporting of its errors."""

import ast
import importlib
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from tabfit.core.errors import TabfitError
from tabfit.core.files import list_files, stat_files
from tabfit.core.isolated_import import get_package_name, is_registered, register_package
from tabfit.core.paths import PATHS, StudyPaths

PACKAGE_NAME = PATHS.custom.name
accessed_directories: set[Path] = set()  # lets a stage check that it depends on them
_study_paths: ContextVar[StudyPaths] = ContextVar("study_paths", default=PATHS)
_import_lock = threading.RLock()


class CustomCodeError(TabfitError):
    """An exception in the user's code. The message is the traceback through that code."""


@contextmanager
def use_study_directory(study: Path | None) -> Iterator[None]:
    """Within the block, load custom/ from `study` instead of the working directory."""
    token = _study_paths.set(StudyPaths(study) if study else _study_paths.get())
    try:
        yield
    finally:
        _study_paths.reset(token)


def find_definition(module: str, name: str) -> Any:
    """Return the object `name` of custom/`module`.py, or None if either is not defined.

    After an edit to any file under custom/, the module is imported again.
    """
    directory = _get_directory()
    accessed_directories.add(directory)
    if not (directory / f"{module}.py").exists():
        return None
    # The source is compared too, since two edits can share a modification time.
    version = (*stat_files(directory), *(path.read_bytes() for path in _list_modules(directory)))
    with _import_lock, report_errors():
        package_name = get_package_name(directory, version) or register_package(directory, version)
        return getattr(importlib.import_module(f"{package_name}.{module}"), name, None)


def is_custom(instance: object) -> bool:
    """Return whether the class of `instance` is defined under custom/."""
    package_name = type(instance).__module__.partition(".")[0]
    return package_name == PACKAGE_NAME or is_registered(package_name)


def has_code() -> bool:
    """Return whether any module under custom/ has more than a docstring and comments."""
    for path in _list_modules(_get_directory()):
        try:
            module = ast.parse(path.read_bytes())
        except SyntaxError, ValueError:
            return True
        if len(module.body) > bool(ast.get_docstring(module)):
            return True
    return False


def compute_directory_digest() -> str:
    """Hash every file under custom/, since the user's code can read any of them."""
    from tabfit.core.digest import compute_digest

    return compute_digest(_get_directory())


@contextmanager
def report_errors() -> Iterator[None]:
    """Turn an exception that passed through custom/ into a CustomCodeError with those frames."""
    try:
        yield
    except TabfitError:
        raise
    except Exception as error:
        exception = traceback.TracebackException.from_exception(error)
        custom_frames = [
            frame for frame in exception.stack if PACKAGE_NAME in Path(frame.filename).parts[-3:]
        ]
        if not custom_frames and not isinstance(error, SyntaxError):
            raise
        stack = "".join(traceback.format_list(custom_frames))
        cause = "".join(exception.format_exception_only()).strip()
        raise CustomCodeError(
            f"the code in {PACKAGE_NAME}/ failed\n"
            f"Traceback (most recent call last):\n{stack}{cause}"
        ) from error


def _get_directory() -> Path:
    paths = _study_paths.get()
    return paths.root.resolve() / paths.custom.name


def _list_modules(directory: Path) -> list[Path]:
    return [path for path in list_files(directory).values() if path.suffix == ".py"]
