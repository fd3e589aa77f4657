"""Long work reports its steps here; whoever owns the screen decides whether to draw them."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

Advance = Callable[[int], None]
Display = Callable[[str, int | None], AbstractContextManager[Advance]]

_displays: list[Display] = []


def task(label: str, total: int | None = None) -> AbstractContextManager[Advance]:
    """Open a task of `total` steps, if known. The value is a function that adds finished steps."""
    return _displays[-1](label, total) if _displays else nullcontext(lambda _: None)


@contextmanager
def shown_by(display: Display) -> Iterator[None]:
    """Send the tasks of every thread to `display` while the block runs."""
    _displays.append(display)
    try:
        yield
    finally:
        _displays.remove(display)
