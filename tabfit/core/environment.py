"""The platform and library versions, on which results depend besides code, data and params."""

import platform
from functools import cache
from importlib.metadata import distributions

import numpy as np
from threadpoolctl import threadpool_info

LIBRARIES = (
    "tensorflow",
    "tensorflow-cpu",
    "keras",
    "numpy",
    "pandas",
    "pyarrow",
    "scipy",
    "scikit-learn",
    "lightgbm",
    "matplotlib",
    "pillow",
    "dvc",
)


@cache
def get_library_versions() -> dict[str, str]:
    """Return the version of each installed library in `LIBRARIES`."""
    installed = {name: next(iter(distributions(name=name)), None) for name in LIBRARIES}
    return {
        name.removesuffix("-cpu"): distribution.version
        for name, distribution in installed.items()
        if distribution
    }


def describe_environment() -> dict[str, str]:
    """Return the operating system, CPU features, Python version and library versions.

    The rounding of sums depends on the SIMD extensions and on the kernels that BLAS selects.
    """
    simd = np.show_config(mode="dicts")["SIMD Extensions"]
    blas_kernels = {pool["architecture"] for pool in threadpool_info() if pool.get("architecture")}
    return {
        "system": f"{platform.system()} {platform.machine()}",
        "cpu": " ".join(simd["baseline"] + simd.get("found", []) + sorted(blas_kernels)),
        "python": ".".join(platform.python_version_tuple()[:2]),
        **get_library_versions(),
    }
