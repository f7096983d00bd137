"""Builds a wheel of the running tabfit. The same source gives the same bytes on any machine."""

import base64
import hashlib
import io
import zipfile

from tabfit import __version__
from tabfit.core.package import RESOURCES_DIRECTORY, read_package_files
from tabfit.project.resources import read_pyproject, read_resources

WHEEL_NAME = f"tabfit-{__version__}-py3-none-any.whl"
DIST_INFO = f"tabfit-{__version__}.dist-info"
WHEEL_METADATA = "Wheel-Version: 1.0\nGenerator: tabfit\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
UNIX_SYSTEM = 3
REGULAR_FILE_MODE = 0o100644


def build_wheel() -> bytes:
    """Return the wheel, which a study can install with pip or import directly.

    It is not compressed: zlib versions differ in their output, and Git stores the difference
    between two uncompressed archives compactly.
    """
    files = read_package_files()
    for path, content in read_resources().items():
        files[f"tabfit/{RESOURCES_DIRECTORY}/{path.as_posix()}"] = content
    files = dict(sorted(files.items()))
    for name, text in _create_metadata_files().items():
        files[f"{DIST_INFO}/{name}"] = text.encode()
    record = [_format_record_line(name, content) for name, content in files.items()]
    files[f"{DIST_INFO}/RECORD"] = "\n".join([*record, f"{DIST_INFO}/RECORD,,\n"]).encode()

    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)  # dated 1980-01-01
            entry.create_system = UNIX_SYSTEM
            entry.external_attr = REGULAR_FILE_MODE << 16
            archive.writestr(entry, content)
    return buffer.getvalue()


def _create_metadata_files() -> dict[str, str]:
    project = read_pyproject()["project"]
    metadata = [
        "Metadata-Version: 2.4",
        f"Name: {project['name']}",
        f"Version: {__version__}",
        f"Summary: {project['description']}",
        f"License-Expression: {project['license']}",
        f"Requires-Python: {project['requires-python']}",
        *(f"Requires-Dist: {text}" for text in project["dependencies"]),
    ]
    for extra, requirements in project["optional-dependencies"].items():
        metadata.append(f"Provides-Extra: {extra}")
        metadata += [f'Requires-Dist: {text}; extra == "{extra}"' for text in requirements]
    scripts = [f"{name} = {target}" for name, target in project["scripts"].items()]
    return {
        "METADATA": "\n".join([*metadata, ""]),
        "WHEEL": WHEEL_METADATA,
        "entry_points.txt": "\n".join(["[console_scripts]", *scripts, ""]),
    }


def _format_record_line(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(content)}"
