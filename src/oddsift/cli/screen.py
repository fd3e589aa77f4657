"""Notices and progress bars, on standard error."""

import logging
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from rich.console import RenderableType
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from oddsift.report.terminal import Page
from oddsift.runtime import progress
from oddsift.runtime.messages import logger, notice, printable

_PATIENCE = 0.6  # seconds; quicker work gets no bar
_COMPILING = "Compiling"


@contextmanager
def shown_on(page: Page) -> Iterator[None]:
    notices, bars = _Notices(page), _Bars(page)
    logger.addHandler(notices)
    try:
        with progress.shown_by(bars.task):
            yield
    finally:
        bars.close()
        logger.removeHandler(notices)


class _Notices(logging.Handler):
    def __init__(self, page: Page) -> None:
        super().__init__()
        self.page = page

    def emit(self, record: logging.LogRecord) -> None:
        if self.page.console.is_terminal:
            self.page.say(record.getMessage(), "dim", lead="note: ")
        else:  # one line each, for logs
            self.page.line(f"note: {record.getMessage()}")


class _SlowTasks(Progress):
    def get_renderables(self) -> Iterable[RenderableType]:
        yield self.make_tasks_table(t for t in self.tasks if (t.elapsed or 0) >= _PATIENCE)


class _Bars:
    """Bars that appear only when work has lasted, and vanish when the last task ends."""

    def __init__(self, page: Page) -> None:
        self.bars = _SlowTasks(
            TextColumn("{task.description}", markup=False),
            BarColumn(30),
            TaskProgressColumn(),
            TimeElapsedColumn(),
            console=page.console,
            transient=True,
            refresh_per_second=5,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self.lock = threading.RLock()
        self.timer: threading.Timer | None = None
        self.told_of_compiling = False

    @contextmanager
    def task(self, label: str, total: int | None) -> Iterator[progress.Advance]:
        with self.lock:
            if label.startswith(_COMPILING) and not self.told_of_compiling:
                self.told_of_compiling = True
                notice("compiling what this job needs, once; later runs are much quicker")
            task = self.bars.add_task(printable(label), total=total)
            if self.timer is None and self.bars.console.is_interactive:
                self.timer = threading.Timer(_PATIENCE, self._start)
                self.timer.start()
        try:
            yield lambda steps: self.bars.advance(task, steps)
        finally:
            with self.lock:
                self.bars.remove_task(task)
                if not self.bars.tasks:
                    self.close()

    def _start(self) -> None:
        with self.lock:
            if self.timer is threading.current_thread():
                self.bars.start()

    def close(self) -> None:
        with self.lock:
            if self.timer is not None:
                self.timer.cancel()
                self.timer = None
            if self.bars.live.is_started:
                self.bars.stop()
