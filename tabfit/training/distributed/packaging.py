"""Packages the code that a cluster needs. tabfit itself may be imported from a zip file."""

import hashlib
import importlib.util
import io
import sys
import zipfile
from importlib import resources
from pathlib import Path
from types import ModuleType

from tabfit.core.files import list_files
from tabfit.core.package import read_package_files
from tabfit.core.paths import PATHS


def build_code_archive() -> bytes:
    """Zip the tabfit package and every file under the study's custom/, data files included."""
    files = read_package_files()
    for name, path in list_files(PATHS.custom).items():
        files[f"{PATHS.custom.name}/{name}"] = path.read_bytes()
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return buffer.getvalue()


def write_worker_module(directory: Path) -> Path:
    """Copy worker.py into `directory` as a top-level module, and return its path.

    The module name contains a hash of the source, so different builds can share a cluster.
    """
    source = resources.files("tabfit.training.distributed").joinpath("worker.py").read_bytes()
    path = directory / f"tabfit_worker_{hashlib.sha256(source).hexdigest()[:16]}.py"
    path.write_bytes(source)
    return path


def import_module_file(path: Path) -> ModuleType:
    """Import `path` under its stem, so that pickle refers to its definitions by that name."""
    if path.stem not in sys.modules:
        spec = importlib.util.spec_from_file_location(path.stem, path)
        assert spec and spec.loader
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        sys.modules[path.stem] = module
    return sys.modules[path.stem]
