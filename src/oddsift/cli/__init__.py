"""Arguments in, one call, a result out. Numba and Polars are imported only once a command runs."""

import gc
import os
import signal
import sys
from contextlib import suppress
from io import TextIOWrapper
from typing import NoReturn, cast

INTERRUPTED = 130


def main() -> NoReturn:
    # Numba's import makes many objects and no garbage. Collecting them, during the run and at its
    # end, would take a third of a short run.
    gc.set_threshold(100_000)
    for stream in (sys.stdout, sys.stderr):
        cast(TextIOWrapper, stream).reconfigure(errors="backslashreplace")
    try:
        from oddsift.cli.app import run

        status = run(sys.argv[1:])
    except KeyboardInterrupt:
        status = INTERRUPTED
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # no traceback while threads are awaited
    with suppress(OSError):
        sys.stdout.flush()
    # What a closed pipe or a full disk refused would be tried again at exit, with a complaint.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    gc.freeze()
    sys.exit(status)
