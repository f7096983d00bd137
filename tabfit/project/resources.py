"""The files outside the package that tabfit ships: the study template, examples and the manual."""

import tomllib
from pathlib import Path
from typing import Any

from tabfit.core.files import list_files
from tabfit.core.package import RESOURCES_DIRECTORY

PACKAGE_DIRECTORY = Path(__file__).parents[1]
# A wheel has the resources inside the package, and a checkout has them beside it.
RESOURCES_ROOT = PACKAGE_DIRECTORY / RESOURCES_DIRECTORY
if not RESOURCES_ROOT.exists():
    RESOURCES_ROOT = PACKAGE_DIRECTORY.parent


def read_pyproject() -> dict[str, Any]:
    return tomllib.loads((RESOURCES_ROOT / "pyproject.toml").read_text(encoding="utf-8"))


def read_resources() -> dict[Path, bytes]:
    """Return each file that pyproject.toml adds to the wheel, by its path in the repository."""
    names = read_pyproject()["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"]
    return {
        Path(name, relative_path): file.read_bytes()
        for name in names
        for relative_path, file in list_files(RESOURCES_ROOT / name).items()
    }
