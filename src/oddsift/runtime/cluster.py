"""The jobs of `workers.spread`, on Dask distributed."""

import pickle
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, TypeAlias

from oddsift.runtime import workers
from oddsift.runtime.messages import InputError
from oddsift.runtime.notices import Teller

Cluster: TypeAlias = Any
"""A scheduler's address, a `distributed.Client`, or None for this machine's threads."""

CONNECT_SECONDS = 4
WORKER_SECONDS = 30  # how long a cluster may be without any worker
_POLL_SECONDS = 2
_LARGE_ON_PURPOSE = {"distributed.admin.large-graph-warning-threshold": "1 TB"}


@contextmanager
def connected(cluster: Cluster) -> Iterator[None]:
    """While the block runs, this thread's coarse jobs go to `cluster`. A Client is left open."""
    with ExitStack() as stack:
        if cluster is not None:
            crew = _Dask(_client(cluster, stack))
            stack.callback(workers.cluster_in_force.reset, workers.cluster_in_force.set(crew))
        yield


def _client(cluster: Cluster, stack: ExitStack) -> Any:
    try:
        import distributed
    except ImportError as error:
        raise InputError("a cluster needs Dask: pip install 'oddsift[cluster]'") from error
    if isinstance(cluster, distributed.Client):
        if cluster.status != "running":
            raise InputError(f"the Dask client given as cluster is {cluster.status}")
        return cluster
    # Dask would take an empty address as a wish for a new local cluster.
    if not isinstance(cluster, str) or not cluster.strip():
        raise InputError(
            f"cluster must be an address such as tcp://host:8786 or a Dask Client, not {cluster!r}"
        )
    try:
        client = distributed.Client(cluster, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"cannot reach a Dask scheduler at {cluster}: {error.__cause__ or error}. "
            "Check the address, and that 'dask scheduler' runs there."
        ) from error
    return stack.enter_context(client)


def _run(function: Callable[[Any], Any], job: bytes) -> bytes:
    try:
        outcome: object = workers.as_job(function, pickle.loads(job))
    except InputError as error:  # the user's fault, which the worker need not log as its own
        outcome = error
    return pickle.dumps(outcome, pickle.HIGHEST_PROTOCOL)


class _Dask:
    """Functions and jobs travel as bytes, which the scheduler need not open or search."""

    def __init__(self, client: Any) -> None:
        self.client, self.address = client, client.scheduler.address
        self.tell = Teller()
        self.function: object = None
        self.sent: Any = None
        self.busy: list[tuple[str, Any]] = []
        self.worker_threads: dict[str, int] = {}
        self.threads()

    def threads(self) -> int:
        with self._faults_named():
            while not (found := self.client.nthreads()):
                self.client.wait_for_workers(1, timeout=WORKER_SECONDS)
        self.worker_threads = found
        return sum(self.worker_threads.values())

    def start(self, function: Callable[[Any], Any], job: Any) -> Any:
        import cloudpickle
        import dask

        with self._faults_named(), dask.config.set(_LARGE_ON_PURPOSE):
            if function is not self.function:
                # A task, since scattered data would be lost with the worker that holds them.
                self.sent = self.client.submit(
                    pickle.loads, cloudpickle.dumps(function), pure=False
                )
                self.function = function
            # Left to itself, Dask would queue every job on the worker that holds the function.
            worker = self._least_busy()
            place = {"workers": [worker], "allow_other_workers": True}
            future = self.client.submit(_run, self.sent, pickle.dumps(job), pure=False, **place)
        self.busy.append((worker, future))
        return future

    def finish(self, future: Any) -> tuple[Any, list[str]]:
        while True:
            with self._faults_named(), suppress(TimeoutError):
                outcome = pickle.loads(future.result(timeout=_POLL_SECONDS))
                break
            self.threads()
        if isinstance(outcome, InputError):
            raise outcome
        return outcome[0], outcome[1]

    def _least_busy(self) -> str:
        self.busy = [(worker, future) for worker, future in self.busy if not future.done()]
        load = Counter(worker for worker, _ in self.busy)
        return min(self.worker_threads, key=lambda w: (load[w] + 1) / self.worker_threads[w])

    @contextmanager
    def _faults_named(self) -> Iterator[None]:
        from distributed import KilledWorker
        from distributed.client import ClosedClientError
        from distributed.exceptions import WorkerStartTimeoutError

        cluster = f"the cluster at {self.address}"
        try:
            yield
        except WorkerStartTimeoutError as error:
            raise InputError(
                f"{cluster} has had no worker for {WORKER_SECONDS} seconds; "
                f"start one with 'dask worker {self.address}'"
            ) from error
        except KilledWorker as error:
            raise InputError(f"workers of {cluster} keep dying; give them more memory") from error
        except ImportError as error:
            raise InputError(f"install the same oddsift on all of {cluster}: {error}") from error
        except (OSError, CancelledError, ClosedClientError) as error:
            raise InputError(f"lost the connection to {cluster}") from error
