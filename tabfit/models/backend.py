"""Import TensorFlow and Keras quickly, and distribute threads over TensorFlow's thread pools."""

import itertools
import math
import threading
from typing import Any

import numpy as np

from tabfit.core.imports import block_imports
from tabfit.core.numerics import THREADS_PER_POOL
from tabfit.prepare.feature_matrices import ALIGNMENT_BYTES

# Keras spends seconds on importing these optional packages, for features that no model uses.
with block_imports("scipy", "matplotlib", "sklearn"):
    import keras  # noqa: F401
    import tensorflow as tf
    from tensorflow.compiler.tf2xla.python import xla  # noqa: F401

KERAS_BUILD_LOCK = threading.RLock()  # Keras builds, seeds and traces models through global state
_thread_counter = itertools.count()
_thread_state = threading.local()
_device_count = 1


def configure_thread_pools(cpu_count: int) -> None:
    """Create enough logical devices, each with its own thread pool, to use `cpu_count` cores.

    This has no effect once TensorFlow has run an operation.
    """
    global _device_count
    cpu = tf.config.list_physical_devices("CPU")[0]
    device_count = math.ceil(cpu_count / THREADS_PER_POOL)
    try:
        tf.config.set_logical_device_configuration(
            cpu, [tf.config.LogicalDeviceConfiguration()] * device_count
        )
    except RuntimeError:
        return
    _device_count = device_count


def use_thread_device() -> Any:
    """Return a context manager for this thread's logical device, which is assigned round-robin."""
    if not hasattr(_thread_state, "index"):
        _thread_state.index = next(_thread_counter)
    return tf.device(f"/CPU:{_thread_state.index % _device_count}")


def as_tensor(value: Any) -> Any:
    """Convert `value` to a tensor, without a copy if possible, so that fits share the table."""
    is_shareable = (
        isinstance(value, np.ndarray)
        and value.flags.carray
        and value.size > 1
        and value.ctypes.data % ALIGNMENT_BYTES == 0
    )
    if is_shareable:
        return tf.experimental.dlpack.from_dlpack(value.__dlpack__())
    return tf.constant(value)
