"""The source files of the running tabfit, which may be installed or imported from a wheel."""

from importlib.resources import files

from tabfit.core.files import list_files

RESOURCES_DIRECTORY = "_resources"  # in a wheel: the study template and the manual


def read_package_files() -> dict[str, bytes]:
    """Return the content of each file by its path in a wheel, without the bundled resources."""
    return {
        f"tabfit/{name}": file.read_bytes()
        for name, file in list_files(files("tabfit")).items()
        if not name.startswith(f"{RESOURCES_DIRECTORY}/")
    }
