"""Rejects models and scores that are older than the study's table, params or custom code."""

from importlib.util import find_spec
from pathlib import Path

from tabfit.core.errors import TabfitError
from tabfit.core.files import stat_files
from tabfit.core.paths import PATHS, StudyPaths
from tabfit.revisions.dvc_status import WORKSPACE, DvcStatusQuery

WATCHED_PATHS = (PATHS.pipeline_lock, PATHS.pipeline, PATHS.params, PATHS.sources, PATHS.models)
# For each study that passed: its pipeline paths and their stats, so that a loop queries DVC once.
_current_studies: dict[Path, tuple[list[Path], object]] = {}


class StalenessCheck:
    """Starts a DVC query for `output`, and waits for it in `enforce`.

    A change to tabfit itself is ignored, since stored results stay valid after an upgrade.
    There is no check for a directory that is not a DVC project, or where DVC is not installed.
    """

    def __init__(self, study: Path, output: Path) -> None:
        self._study = study.resolve()
        self._query = None
        self.pipeline_paths, stats = _current_studies.get(self._study, ([], None))
        paths = StudyPaths(study)
        is_dvc_project = paths.pipeline_lock.exists() and paths.dvc_directory.is_dir()
        is_known_current = output == PATHS.models and stats == self._stat_pipeline()
        if is_dvc_project and not is_known_current and find_spec("dvc"):
            self._query = DvcStatusQuery(WORKSPACE, output=output, study=study)

    def enforce(self, allow_stale: bool, flag: str = "--allow-stale") -> None:
        """Raise TabfitError, naming `flag`, if the results are stale or DVC cannot tell."""
        if not self._query:
            return
        try:
            (workspace,) = self._query.get_revisions()
        except TabfitError as error:
            if allow_stale:
                return
            raise TabfitError(
                f"DVC cannot read the study: {error}; fix that, or pass {flag}"
            ) from None
        self.pipeline_paths = workspace.pipeline_paths
        changes = [change for change in workspace.changes if not change.is_code]
        if not changes:
            _current_studies[self._study] = (self.pipeline_paths, self._stat_pipeline())
        elif not allow_stale:
            change = min(changes, key=lambda change: change.fix_command != "dvc checkout")
            raise TabfitError(
                f"the results are stale: {change.description}; {change.suggested_fix}, "
                f"or pass {flag}"
            )

    def _stat_pipeline(self) -> object:
        paths = [
            path
            for path in (*WATCHED_PATHS, *self.pipeline_paths)
            if not path.is_relative_to(PATHS.package_source)
        ]
        return [stat_files(self._study / path) for path in paths]
