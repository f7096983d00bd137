"""Queries DVC for the status of revisions, in a background process."""

import json
import os
import subprocess
import sys
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from typing import Any

from tabfit.core.errors import TabfitError
from tabfit.core.paths import PATHS
from tabfit.revisions.revision import Change, Revision

WORKSPACE = ""


class DvcStatusQuery:
    """Starts the query at once, so that the caller can import its libraries in the meantime.

    `specifiers` are described in core/dvc_adapter.py. Only stages upstream of `output` are checked.
    """

    def __init__(
        self, *specifiers: str, output: Path = PATHS.cv_scores, study: Path | None = None
    ) -> None:
        script = files("tabfit.core").joinpath("dvc_adapter.py").read_text(encoding="utf-8")
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", script, output.as_posix(), *specifiers],
            cwd=study,
            env=os.environ | {"DVC_NO_ANALYTICS": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )

    def get_revisions(self) -> list[Revision]:
        """Wait for the result. Raises TabfitError if DVC failed."""
        if "error" in self._response:
            raise TabfitError(self._response["error"])
        return list(map(_parse_revision, self._response["revisions"]))

    @cached_property
    def _response(self) -> dict[str, Any]:
        lines = self._process.communicate()[0].splitlines()
        if self._process.returncode or not lines:
            return {"error": f"DVC exited with status {self._process.returncode} and no result"}
        return dict(json.loads(lines[-1]))


def _parse_revision(description: dict[str, Any]) -> Revision:
    return Revision(
        name=description["name"],
        commit=description["commit"],
        changes=[Change(**change) for change in description["changes"]],
        output_hashes={Path(path): md5 for path, md5 in description["output_hashes"].items()},
        cache_paths={Path(path): Path(entry) for path, entry in description["cache_paths"].items()},
        pipeline_paths=list(map(Path, description["pipeline_paths"])),
    )
