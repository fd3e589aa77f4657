"""oddsift watch"""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from oddsift.cli.options import Count, Output, Source
from oddsift.cli.output import STANDARD_INPUT, guard, opened
from oddsift.runtime.messages import notice


def watch(*, source: Source = Source(), top: Count = 20, output: Output = Output()) -> None:
    """Keep the strangest records of a stream on standard input.

    The stream is CSV or JSON Lines. A record is printed as soon as it enters the top N. The final
    list follows at the end of the input or on Ctrl-C, and is what -o writes.

    Args:
        top: How many records to keep.
    """
    source.check()
    guard([output], [STANDARD_INPUT, source.history], [source.model])
    from oddsift.report.text_watch import Feed
    from oddsift.runtime.words import counted
    from oddsift.tables import live

    model, format = source.open(), output.chosen_format()
    queue, malformed = model.watch(top), _Malformed()
    with opened(None, format) as stream, _Interrupts() as interrupts:
        feed = Feed(stream, format, queue)
        with suppress(KeyboardInterrupt):
            if sys.stdin.isatty():
                notice("reading CSV or JSON Lines from the keyboard; Ctrl-C gives the final list")
            for frame, lines in live(sys.stdin.buffer, malformed, model.schema.required):
                with interrupts.held():
                    feed.entered(queue.add(frame, lines))
        interrupts.hold()
        if output.path is None:
            feed.final()
        else:
            with opened(output.path, format) as file:
                Feed(file, format, queue).final()
    passed_over = f"; {counted(malformed.count, 'malformed line')} passed over"
    notice(f"{counted(queue.seen, 'record')} read{passed_over if malformed.count else ''}")


class _Malformed:
    def __init__(self) -> None:
        self.count = 0

    def __call__(self, line: int, problem: str) -> None:
        self.count += 1
        notice(f"line {line} is passed over: {problem}")


class _Interrupts:
    """Ctrl-C and SIGTERM end the stream, but only between chunks, so that the list is whole."""

    _SIGNALS = (signal.SIGINT, signal.SIGTERM)

    def __enter__(self) -> "_Interrupts":
        self.holding = self.waiting = False
        self.before = [signal.signal(number, self._handle) for number in self._SIGNALS]
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in zip(self._SIGNALS, self.before, strict=True):
            signal.signal(number, handler)

    def _handle(self, *_: object) -> None:
        if not self.holding or self.waiting:  # a second one does not wait
            raise KeyboardInterrupt
        self.waiting = True

    def hold(self) -> None:
        self.holding, self.waiting = True, False

    @contextmanager
    def held(self) -> Iterator[None]:
        self.hold()
        yield
        self.holding = False
        if self.waiting:
            raise KeyboardInterrupt
