"""A cache of each model's files and out-of-fold predictions, so that only changes are refitted."""

import os
import shutil
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np

from tabfit.core.digest import compute_digest
from tabfit.core.paths import StudyPaths

DISABLE_VARIABLE = "TABFIT_NO_CACHE"
MAX_ENTRY_COUNT = 60
MAX_TOTAL_BYTES = 2**31
MODEL_STEM = "model"
PREDICTIONS_FILE = "out_of_fold.npz"
CHECKSUM_FILE = "checksum"


class FitCache:
    """Stored in .dvc/tmp, which a study shares with its experiments in temporary directories.

    A change of `namespace` invalidates every entry. `run_inputs` identify a run of the train stage.
    DVC restores a run that it has seen before, so it repeats one only for `dvc repro --force` or
    `--no-run-cache`. Such a run does not read the cache, and neither does a run outside DVC.
    """

    def __init__(self, namespace: str, run_inputs: list[object]) -> None:
        dvc_directory = StudyPaths(os.environ.get("DVC_ROOT", ".")).dvc_directory
        self._directory = dvc_directory / "tmp/fits"
        self._namespace = namespace
        self._is_enabled = dvc_directory.is_dir() and not os.environ.get(DISABLE_VARIABLE)
        self._run_digest = compute_digest(namespace, *run_inputs) if self._is_enabled else ""
        self._run_marker: Path | None = None

    def restore_models(self, keys: dict[str, str], directory: Path) -> dict[str, list[np.ndarray]]:
        """Copy the cached models among `keys` into `directory`; return their fold predictions."""
        if not self._run_marker:  # a refit is part of the same run
            run_id = compute_digest(self._run_digest, keys)
            self._run_marker = self._directory.with_name("fit_runs") / run_id
        if not self._is_enabled or "DVC_STAGE" not in os.environ or self._run_marker.exists():
            return {}
        predictions = {}
        for name, key in keys.items():
            with suppress(OSError, ValueError):  # absent, corrupt, or evicted by another run
                predictions[name] = self._restore_model(key, directory / name)
        return predictions

    def store_model(self, key: str, files: Iterable[Path], predictions: list[np.ndarray]) -> None:
        """Store a model's `files` and its predictions for each fold."""
        if not self._is_enabled:
            return
        with suppress(OSError):  # a full disk only makes the next run slower
            self._directory.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self._directory) as temp_directory:
                entry = Path(temp_directory, "entry")
                entry.mkdir()
                for file in files:
                    shutil.copyfile(file, entry / f"{MODEL_STEM}{''.join(file.suffixes)}")
                np.savez(entry / PREDICTIONS_FILE, *predictions)
                (entry / CHECKSUM_FILE).write_text(_compute_checksum(entry))
                shutil.rmtree(self._get_entry_path(key), ignore_errors=True)
                entry.rename(self._get_entry_path(key))

    def close(self) -> None:
        """Record that the run is complete, and evict the least recently used entries."""
        if not self._is_enabled or not self._run_marker:
            return
        with suppress(OSError):
            self._run_marker.parent.mkdir(parents=True, exist_ok=True)
            self._run_marker.touch()
            entries = [entry for entry in self._directory.iterdir() if entry.is_dir()]
            total_bytes = 0
            for index, entry in enumerate(sorted(entries, key=os.path.getmtime, reverse=True)):
                total_bytes += sum(file.stat().st_size for file in entry.iterdir())
                if index >= MAX_ENTRY_COUNT or total_bytes > MAX_TOTAL_BYTES:
                    shutil.rmtree(entry)

    def _restore_model(self, key: str, stem: Path) -> list[np.ndarray]:
        entry = self._get_entry_path(key)
        if _compute_checksum(entry) != (entry / CHECKSUM_FILE).read_text():
            raise ValueError(f"{entry} is corrupt")
        stem.parent.mkdir(parents=True, exist_ok=True)
        for file in entry.glob(f"{MODEL_STEM}.*"):
            shutil.copyfile(file, f"{stem}{file.name.removeprefix(MODEL_STEM)}")
        entry.touch()
        with np.load(entry / PREDICTIONS_FILE) as arrays:
            return list(arrays.values())

    def _get_entry_path(self, key: str) -> Path:
        return self._directory / compute_digest(self._namespace, key)


def _compute_checksum(entry: Path) -> str:
    return compute_digest(*sorted(file for file in entry.iterdir() if file.name != CHECKSUM_FILE))
