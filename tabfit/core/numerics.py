"""Library settings that make floating-point results identical on every run.

On Linux they are also identical across all x86-64 CPUs with AVX2. benchmarks/portability.py checks
this.
"""

import os
from contextlib import suppress
from pathlib import Path

# The partitioning of a matrix product, and therefore its rounding, depends on the thread pool size.
# Every TensorFlow pool has this fixed size, and a machine with more cores runs more pools.
THREADS_PER_POOL = 2

XLA_FLAGS = (
    "--xla_cpu_scheduler_type=CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED",
    "--xla_cpu_enable_platform_dependent_math=false",
    # These matmul kernels sum each output in a fixed order, so they may use AVX-512 if available.
    "--xla_cpu_experimental_ynn_fusion_type=individual_dot",
)


def configure_deterministic_numerics() -> None:
    """Set the environment variables that make BLAS, NumPy and TensorFlow deterministic.

    Call this before importing NumPy or TensorFlow, which read the variables only once.
    """
    os.environ.update(
        OPENBLAS_NUM_THREADS="1",
        MKL_NUM_THREADS="1",
        VECLIB_MAXIMUM_THREADS="1",
        OMP_NUM_THREADS="1",
        KERAS_BACKEND="tensorflow",
        KERAS_HOME=os.devnull,  # a user's keras.json could set another float type or epsilon
        TF_NUM_INTRAOP_THREADS=str(THREADS_PER_POOL),
        TF_OVERRIDE_GLOBAL_THREADPOOL="1",
        TF_ENABLE_ONEDNN_OPTS="0",
        TENSORFLOW_USE_CUSTOM_CONTRACTION_KERNEL="false",  # oneDNN, which is CPU-dependent
        XLA_FLAGS=" ".join(XLA_FLAGS),
        CUDA_VISIBLE_DEVICES="-1",  # a GPU rounds differently
    )
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    if _has_avx2():
        os.environ["XLA_FLAGS"] += " --xla_cpu_max_isa=AVX2"
        os.environ["OPENBLAS_CORETYPE"] = "Haswell"
        os.environ["NPY_DISABLE_CPU_FEATURES"] = "X86_V4 AVX512_ICL AVX512_SPR"
        os.environ.pop("NPY_ENABLE_CPU_FEATURES", None)


def _has_avx2() -> bool:
    with suppress(OSError), Path("/proc/cpuinfo").open() as cpu_info:
        return any("avx2" in line.split() for line in cpu_info if line.startswith("flags"))
    return False


def get_core_count() -> int:
    """Return the number of logical CPUs that this process may use."""
    return os.process_cpu_count() or 1
