"""Every job would give the same notices, so they are collected and each is told once."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from oddsift.runtime.messages import logger, notice

_collecting: ContextVar[list[str] | None] = ContextVar("collecting", default=None)


def _passes(record: logging.LogRecord) -> bool:
    if (messages := _collecting.get()) is not None:
        messages.append(record.getMessage())
    return messages is None


logger.addFilter(_passes)


@contextmanager
def collected() -> Iterator[list[str]]:
    """While the block runs, this thread's notices go to the list and not to the user."""
    messages: list[str] = []
    token = _collecting.set(messages)
    try:
        yield messages
    finally:
        _collecting.reset(token)


class Teller:
    """Tells the first of the notices that differ only in their numbers and examples."""

    def __init__(self) -> None:
        self.told: dict[str, str] = {}

    def __call__(self, message: str) -> None:
        topic = re.sub(r"^(column '.*?')|, row \d.*|\(.*\)|\d[\d,.]*", r"\1", message)
        if topic not in self.told:
            self.told[topic] = message
            notice(message)
