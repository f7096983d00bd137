"""SHA-256 digests that identify the inputs of a computation."""

import hashlib
import json
from pathlib import Path

import numpy as np

from tabfit.core.files import list_files


def compute_digest(*inputs: object) -> str:
    """Hash arrays, bytes, files, directories and JSON values into 32 hexadecimal digits."""
    sha256 = hashlib.sha256()
    for value in inputs:
        if isinstance(value, np.ndarray):
            sha256.update(np.ascontiguousarray(value).data)
        elif isinstance(value, bytes):
            sha256.update(value)
        elif isinstance(value, Path):
            for name, path in list_files(value).items():
                with path.open("rb") as file:
                    sha256.update(name.encode() + hashlib.file_digest(file, "sha256").digest())
        else:
            sha256.update(json.dumps(value, sort_keys=True, default=repr).encode())
        sha256.update(b"\0")
    return sha256.hexdigest()[:32]
