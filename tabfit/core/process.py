"""Start-up, interruption and exit of a stage or command."""

import atexit
import gc
import os
import signal
import sys
import traceback
from collections.abc import Callable
from types import FrameType
from typing import NoReturn

from tabfit.core.errors import TabfitError
from tabfit.core.numerics import configure_deterministic_numerics

INTERRUPTED_STATUS = 130
BROKEN_PIPE_STATUS = 141


def configure_process() -> None:
    """Configure deterministic arithmetic and fast imports. Call before importing NumPy."""
    configure_deterministic_numerics()
    gc.set_threshold(2_000_000)  # garbage collection would take a quarter of the import time


def run_and_exit(main: Callable[[], int | None]) -> NoReturn:
    """Call `main` and exit with its status. An expected error prints one message, no traceback."""
    sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)  # type: ignore[union-attr]
    try:
        if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
            signal.signal(signal.SIGINT, _handle_interrupt)
        status = main() or 0
        atexit._run_exitfuncs()
        sys.stdout.flush()
    except BrokenPipeError:
        _exit(BROKEN_PIPE_STATUS)
    except (TabfitError, OSError) as error:
        _exit(1, f"error: {error}")
    except MemoryError:
        _exit(1, "error: out of memory; use fewer rows or columns, or a smaller model")
    except KeyboardInterrupt:
        _exit(INTERRUPTED_STATUS, "interrupted")
    _exit(status)


def _handle_interrupt(_signal_number: int, frame: FrameType | None) -> None:
    """Raise KeyboardInterrupt, or exit at once during an import.

    A library that is being imported may swallow the exception, or turn it into an ImportError.
    """
    filenames = [caller.f_code.co_filename for caller, _ in traceback.walk_stack(frame)]
    if any(filename.startswith("<frozen importlib") for filename in filenames):
        _exit(INTERRUPTED_STATUS, "interrupted")
    raise KeyboardInterrupt


def _exit(status: int, message: str | None = None) -> NoReturn:
    """Exit without waiting for running fits or for TensorFlow's teardown, which takes a second."""
    if message:
        print(message, file=sys.stderr, flush=True)
    os._exit(status)
