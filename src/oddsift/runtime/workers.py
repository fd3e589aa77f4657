"""Independent jobs on a shared thread pool or a cluster. Results always keep their order.

`each` is for small jobs on arrays in this process. `spread` is for coarse ones, which can travel.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar
from functools import cache, partial
from itertools import chain, islice
from typing import Any, Protocol, TypeVar

from oddsift.runtime.messages import InputError
from oddsift.runtime.notices import Teller, collected

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")

_JOBS_PER_THREAD = 3  # begun or waiting, so that one slow job does not idle the other threads


class Crew(Protocol):
    """Whatever runs the jobs of `spread`."""

    tell: Teller

    def threads(self) -> int: ...

    def start(self, function: Callable[[Any], Any], job: Any) -> Any:
        """A future of `as_job(function, job)`."""

    def finish(self, future: Any) -> tuple[Any, list[str]]: ...


cluster_in_force: ContextVar[Crew | None] = ContextVar("cluster", default=None)
_in_job = ContextVar("in_job", default=False)


def thread_count() -> int:
    """ODDSIFT_THREADS, or else the cores that this process may use.

    Inside a job it is 1, so that nested calls run in place and cannot block.
    """
    if _in_job.get():
        return 1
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
    return ThreadPoolExecutor(threads, "oddsift-worker", _in_job.set, (True,))


def each(function: Callable[[Job], Outcome], jobs: Iterable[Job]) -> list[Outcome]:
    """`function` of every job, in this process. If several fail, the first one's error is raised.

    The caller takes jobs too, so short ones need not wait for a thread to wake.
    """
    jobs = list(jobs)
    threads = thread_count() if len(jobs) > 1 else 1
    if threads == 1:
        return [function(job) for job in jobs]
    waiting = deque(enumerate(jobs))
    outcomes: dict[int, Outcome] = {}
    errors: dict[int, BaseException] = {}

    def work() -> None:
        while True:
            try:
                place, job = waiting.popleft()
            except IndexError:
                return
            try:
                outcomes[place] = function(job)
            except BaseException as error:
                errors[place] = error
                waiting.clear()

    helpers = [_pool(threads, os.getpid()).submit(work) for _ in jobs[1:threads]]
    token = _in_job.set(True)
    try:
        work()
    finally:
        _in_job.reset(token)
        waiting.clear()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    if errors:
        raise errors[min(errors)]
    return [outcomes[place] for place in range(len(jobs))]


def spread(function: Callable[[Job], Outcome], jobs: Iterable[Job]) -> Iterator[Outcome]:
    """`function` of every job, on the cluster in force or else the pool. Few are held at a time.

    Both must pickle, and a job may be run twice. What all jobs need belongs in `function`, as a
    `partial`: that is sent to each worker once.
    """
    crew, waiting = cluster_in_force.get(), iter(jobs)
    if crew is None:
        first = list(islice(waiting, 2))
        waiting = chain(first, waiting)
        if len(first) < 2 or thread_count() == 1:  # a lone job has the pool for its own steps
            yield from map(partial(_told, Teller(), function), waiting)
            return
        crew = _Threads()
    started: deque[Any] = deque()
    try:
        while True:
            room = max(_JOBS_PER_THREAD * crew.threads() - len(started), 0)
            started.extend(crew.start(function, job) for job in islice(waiting, room))
            if not started:
                return
            outcome, notices = crew.finish(started.popleft())
            for message in notices:
                crew.tell(message)
            yield outcome
    finally:
        for future in started:
            future.cancel()


def as_job(function: Callable[[Job], Outcome], job: Job) -> tuple[Outcome, list[str]]:
    """The outcome and the notices of a job that keeps to its one thread."""
    token = _in_job.set(True)
    try:
        with collected() as notices:
            return function(job), notices
    finally:
        _in_job.reset(token)


def spans(count: int, size: int) -> list[tuple[int, int]]:
    """Cut `range(count)` into (start, stop) pairs of at most `size`."""
    return [(start, min(start + size, count)) for start in range(0, count, size)]


def _told(tell: Teller, function: Callable[[Job], Outcome], job: Job) -> Outcome:
    with collected() as notices:
        outcome = function(job)
    for message in notices:
        tell(message)
    return outcome


class _Threads:
    def __init__(self) -> None:
        self.tell = Teller()

    def threads(self) -> int:
        return thread_count()

    def start(self, function: Callable[[Any], Any], job: Any) -> Future[tuple[Any, list[str]]]:
        return _pool(thread_count(), os.getpid()).submit(as_job, function, job)

    def finish(self, future: Future[tuple[Any, list[str]]]) -> tuple[Any, list[str]]:
        return future.result()
