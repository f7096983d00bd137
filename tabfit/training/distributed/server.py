"""The subprocess that runs one study's fits for a Dask worker.

It reads a startup request from stdin, writes `(error, address)` to stdout, and then serves one
job per connection. It exits when stdin closes, which happens when the worker exits.
"""

import os
import pickle
import sys
import threading
import traceback
from multiprocessing.connection import Listener
from typing import Any

from tabfit.core.errors import TabfitError
from tabfit.core.numerics import configure_deterministic_numerics

# Results depend on the versions of these.
PINNED_LIBRARIES = ("tensorflow", "keras", "numpy", "pandas", "scipy", "scikit-learn", "lightgbm")
CPU_MISMATCH_WARNING = "a worker's CPU is of another type and may round differently"
EXTRA_BACKLOG = 8  # pending connections beyond one per worker thread


def main() -> None:
    """Check the environment, load the training data and serve jobs."""
    configure_deterministic_numerics()  # must precede every import of NumPy or TensorFlow
    from tabfit.core.environment import describe_environment

    # Redirect stdout to stderr, so that output of custom code cannot corrupt the response.
    response_pipe = os.fdopen(os.dup(sys.stdout.fileno()), "wb", buffering=0)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    client_environment, auth_key, thread_count, pickled_data = pickle.load(sys.stdin.buffer)
    environment = describe_environment()
    if mismatch := _find_version_mismatch(environment, client_environment):
        pickle.dump((mismatch, None), response_pipe)
        return
    from tabfit.models.backend import configure_thread_pools
    from tabfit.models.boosted_trees import import_lightgbm

    configure_thread_pools(thread_count)
    import_lightgbm()
    training_data = pickle.loads(pickled_data)
    listener = Listener(authkey=auth_key, backlog=thread_count + EXTRA_BACKLOG)
    warning = CPU_MISMATCH_WARNING if environment["cpu"] != client_environment["cpu"] else ""

    def accept_connections() -> None:
        while True:
            connection = listener.accept()
            threading.Thread(target=_handle_job, args=(connection, training_data, warning)).start()

    threading.Thread(target=accept_connections, daemon=True).start()
    pickle.dump((None, listener.address), response_pipe)
    sys.stdin.buffer.read()
    listener.close()
    os._exit(0)


def _find_version_mismatch(
    environment: dict[str, str], client_environment: dict[str, str]
) -> str | None:
    """Describe the first of PINNED_LIBRARIES whose version differs from the client's."""
    for library in PINNED_LIBRARIES:
        version = environment.get(library)
        expected_version = client_environment.get(library)
        if version != expected_version:
            return f"has {library} {version}, and the study {expected_version}"
    return None


def _handle_job(connection: Any, training_data: Any, warning: str) -> None:
    """Run the job that arrives on `connection`, and send back `(result or error, warning)`."""
    from tabfit.training.distributed.serialization import serialize_message

    with connection:
        try:
            result = training_data.run_job(pickle.loads(connection.recv_bytes()))
        except TabfitError as error:
            result = error
        except Exception:
            result = TabfitError(f"a fit failed on the cluster\n{traceback.format_exc()}")
        connection.send_bytes(serialize_message((result, warning)))


if __name__ == "__main__":
    main()
