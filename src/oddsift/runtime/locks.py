"""One writer at a time, for files that are read, changed and written again."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from oddsift.runtime.messages import InputError


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other runs off a file.

    SQLite's lock serves because it is in the standard library, works alike on every system, and
    dies with its process.
    """
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"{path} must be a file in a folder that exists")
    lock = path.resolve().with_name(f"{path.resolve().name}.lock")
    with ExitStack() as stack:
        try:
            connection = stack.enter_context(closing(sqlite3.connect(lock, timeout=1)))
            connection.execute("PRAGMA journal_mode = OFF")
            connection.execute("BEGIN EXCLUSIVE")
        except sqlite3.Error as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise InputError(f"another run is using {path}; let it finish first") from error
            raise InputError(f"cannot write {lock}: {error}") from error
        yield
