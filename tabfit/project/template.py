"""The files that tabfit writes into every study, derived from those of its own repository."""

import hashlib
from pathlib import Path
from typing import Any, Self

import jinja2

from tabfit import __version__
from tabfit.core.paths import PATHS
from tabfit.core.records import Record
from tabfit.evaluation.tables import escape_markdown
from tabfit.project.pipeline_file import cache_plots, depend_on_wheel, dump_pipeline, parse_pipeline
from tabfit.project.resources import read_resources
from tabfit.project.wheel import WHEEL_NAME, build_wheel

README_PATH = Path("README.md")
GITIGNORE_PATH = Path(".gitignore")
REPOSITORY_MARKER = b"# What follows concerns tabfit's own repository, and is left out of a study."
# Resources that stay in the wheel, or that only an example study gets.
EXCLUDED_RESOURCES = (
    "LICENSE",
    PATHS.data.name,
    "docs",
    PATHS.params.name,
    "pyproject.toml",
    "studies",
)
STAGES_INIT_IMPORT = b"from tabfit import stage\n"


class TemplateManifest(Record):
    """The Git blob id of each file as tabfit wrote it, so that an upgrade can find edits."""

    version: str
    files: dict[Path, str]

    @classmethod
    def from_files(cls, files: dict[Path, bytes]) -> Self:
        blob_ids = {path: compute_blob_id(files[path]) for path in sorted(files)}
        return cls(version=__version__, files=blob_ids)


def compute_blob_id(content: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()


def create_template_files() -> dict[Path, bytes]:
    """Return the content of each file that does not depend on the study's table."""
    files = {
        path: content
        for path, content in read_resources().items()
        if path.parts[0] not in EXCLUDED_RESOURCES or path == PATHS.sources_readme
    }
    for path in (Path("Makefile"), GITIGNORE_PATH):
        files[path] = remove_repository_section(files[path])

    pipeline = parse_pipeline(files[PATHS.pipeline])
    depend_on_wheel(pipeline)
    cache_plots(pipeline)
    files[PATHS.pipeline] = dump_pipeline(pipeline)

    init_path = PATHS.stages / "__init__.py"
    pin_check = _render_template("pin_check.py.j2").encode()
    files[init_path] = files[init_path].replace(STAGES_INIT_IMPORT, pin_check)

    wheel_path = PATHS.vendor / WHEEL_NAME
    files[wheel_path] = build_wheel()
    sha256 = hashlib.sha256(files[wheel_path]).hexdigest()
    files[PATHS.wheel_lock] = f"./{wheel_path.as_posix()} --hash=sha256:{sha256}\n".encode()
    return files


def render_readme(params: dict[str, Any]) -> bytes:
    """Return a README that describes the study with these `params`."""
    return _render_template("README.md.j2", params=params, data=params["data"]).encode()


def remove_repository_section(content: bytes) -> bytes:
    return content.partition(REPOSITORY_MARKER)[0].rstrip() + b"\n"


def is_tabfit_repository() -> bool:
    """Return whether the working directory is a checkout of tabfit, and not a study made by it."""
    makefile = Path("Makefile")
    return makefile.exists() and REPOSITORY_MARKER in makefile.read_bytes()


def _render_template(name: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("tabfit.project"), trim_blocks=True, keep_trailing_newline=True
    )
    environment.filters["markdown"] = lambda value: escape_markdown(str(value))
    return environment.get_template(name).render(values)
