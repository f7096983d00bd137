"""The stages that dvc.yaml declares. Run one as `python -m stages.NAME`."""

import signal
import sys

# Until the stage starts, Ctrl-C ends the process without a traceback.
if sys.argv[:1] == ["-m"] and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
    signal.signal(signal.SIGINT, signal.SIG_DFL)

from tabfit import stage

stage.initialize()
