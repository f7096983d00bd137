"""Rejects a network that exceeds the available memory, before the system kills the process."""

import math
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from tabfit.core.errors import TabfitError

BYTES_PER_FLOAT = 4
COPIES_PER_WEIGHT = 14  # gradients, optimizer state, the best epoch, and concurrent fits
COPIES_PER_ACTIVATION = 4


def check_network_memory(layer_widths: list[int], batch_size: int) -> None:
    """Raise if training a dense network with `layer_widths` would exceed the memory limit."""
    weight_count = sum(fan_in * fan_out for fan_in, fan_out in pairwise(layer_widths))
    activation_count = batch_size * sum(layer_widths)
    float_count = COPIES_PER_WEIGHT * weight_count + COPIES_PER_ACTIVATION * activation_count
    required_bytes = BYTES_PER_FLOAT * float_count
    limit_bytes = _get_memory_limit()
    if required_bytes > limit_bytes:
        raise TabfitError(
            f"a network of {weight_count:,} weights needs about {required_bytes / 1e9:,.0f} GB to "
            f"train, and this machine allows {limit_bytes / 1e9:.0f}; make its layers or its "
            "batch_size smaller"
        )


def _get_memory_limit() -> float:
    """Return the minimum of physical memory, the cgroup limit and the rlimits, in bytes."""
    import psutil

    limits: list[float] = [psutil.virtual_memory().total]
    with suppress(OSError, ValueError):
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    for name in ("RLIMIT_AS", "RLIMIT_DATA"):
        with suppress(AttributeError):  # not available on every platform
            soft_limit = psutil.Process().rlimit(getattr(psutil, name))[0]
            limits.append(soft_limit if soft_limit > 0 else math.inf)
    return min(limits)
