"""Independent jobs on a shared thread pool. Results keep their order at any thread count."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

from oddsift.runtime.messages import InputError

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")

_THREAD_NAME = "oddsift-worker"


def thread_count() -> int:
    """ODDSIFT_THREADS, or else the cores that this process may use."""
    setting = os.environ.get("ODDSIFT_THREADS")
    if not setting:
        usable = hasattr(os, "sched_getaffinity")
        return len(os.sched_getaffinity(0)) if usable else os.cpu_count() or 1
    if not setting.isdecimal() or int(setting) < 1:
        raise InputError(f"ODDSIFT_THREADS must be a whole number above 0, not {setting!r}")
    return int(setting)


@cache
def _pool(threads: int, _process: int) -> ThreadPoolExecutor:
    # Keyed by process, as a forked child inherits the pool but none of its threads.
    return ThreadPoolExecutor(threads, thread_name_prefix=_THREAD_NAME)


def each(function: Callable[[Job], Outcome], jobs: Iterable[Job]) -> list[Outcome]:
    """`function` of every job. A call from inside a job runs in place, so nesting cannot block."""
    jobs = list(jobs)
    threads = thread_count() if len(jobs) > 1 else 1
    if threads == 1 or threading.current_thread().name.startswith(_THREAD_NAME):
        return [function(job) for job in jobs]
    return list(_pool(threads, os.getpid()).map(function, jobs))


def spans(count: int, size: int) -> list[tuple[int, int]]:
    """Cut `range(count)` into (start, stop) pairs of at most `size`."""
    return [(start, min(start + size, count)) for start in range(0, count, size)]
