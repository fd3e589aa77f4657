"""Where a result goes, and the checks that keep it off the inputs."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from io import TextIOWrapper
from pathlib import Path
from typing import IO, TYPE_CHECKING, cast

from oddsift.cli.options import Format, Output
from oddsift.report.terminal import Page
from oddsift.runtime.files import replacing
from oddsift.runtime.messages import InputError

if TYPE_CHECKING:
    import polars as pl

STANDARD_INPUT = "-"


def guard(
    outputs: Sequence[Output | str | None],
    tables: Sequence[str | Sequence[str] | None],
    files: Sequence[str | None] = (),
) -> None:
    """Before any work: every table exists, and every output can be written and is no input.

    `files` are the other inputs, such as a model. Whatever is None was not given.
    """
    from oddsift.tables import input_files

    names = [n for t in tables if t is not None for n in ([t] if isinstance(t, str) else t)]
    if names.count(STANDARD_INPUT) > 1:
        raise InputError("standard input can be only one of the tables")
    inputs = [*input_files(names), *(_expanded(file) for file in files if file)]
    taken = {_identity(path) for path in inputs}
    if STANDARD_INPUT in names:
        with suppress(OSError):  # it may come from a file: < new.csv
            taken.add(_identity(sys.stdin.fileno()))
    written = set()
    for output in outputs:
        if isinstance(output, Output):
            output.chosen_format()
            output = output.path
        if output is None or _is_device(output):
            continue
        identity = _identity(_expanded(output))
        if identity in taken:
            raise InputError(f"{output} is an input of this command, and will not be written over")
        if identity in written:
            raise InputError(f"{output} is named for two outputs")
        written.add(identity)
        _check_writable(output)


def _expanded(name: str) -> Path:
    return Path(os.path.expanduser(name))  # noqa: PTH111 (pathlib raises on an unknown user)


def _identity(file: Path | int) -> object:
    """Equal for two names of one file, through links too, whether or not it exists yet."""
    try:
        status = os.stat(file)  # noqa: PTH116 (it takes a descriptor as well)
    except OSError:
        return file if isinstance(file, int) else os.path.realpath(file)
    return status.st_dev, status.st_ino


def _is_device(name: str) -> bool:
    with suppress(OSError):
        return _expanded(name).is_char_device() or _expanded(name).is_fifo()
    return False


def _check_writable(name: str) -> None:
    if not name:
        raise InputError("the name of the output file is empty")
    try:
        path = Path(name).expanduser().resolve()
        if path.is_dir() or name.endswith(("/", os.sep)):
            raise InputError(f"cannot write {name}: it is a folder")
        if not path.parent.is_dir():
            raise InputError(f"cannot write {name}: there is no folder {path.parent}")
        if not all(os.access(p, os.W_OK) for p in (path.parent, path) if p.exists()):
            raise InputError(f"cannot write {name}: permission denied")
    except (OSError, RuntimeError) as error:  # too long a name, a loop of links, an unknown user
        raise InputError(f"cannot write {name}: {getattr(error, 'strerror', error)}") from error


@contextmanager
def opened(path: str | None, format: Format) -> Iterator[IO[str]]:
    """The file, written atomically, or else standard output."""
    if path is not None:
        with replacing(path) as file:
            stream = TextIOWrapper(file, "utf-8", "backslashreplace", newline="")
            try:
                yield stream
            finally:
                stream.detach()
        return
    if format == "csv" and not sys.stdout.isatty():  # data for a program, whatever the locale
        cast(TextIOWrapper, sys.stdout).reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        yield sys.stdout
        sys.stdout.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"cannot write to standard output: {error.strerror}") from error


def deliver(
    output: Output,
    text: Callable[[Page], None],
    frame: Callable[[], "pl.DataFrame"],
    data: Callable[[], object] | None = None,
) -> None:
    """Write the one form that was asked for. Without `data`, the JSON is the frame's rows."""
    from oddsift.report import export

    format = output.chosen_format()
    parts: Iterable[str] = ()
    if format == "csv":
        parts = export.csv_parts(frame())
    elif format == "json" and data is not None:
        parts = export.json_object(data())
    elif format == "json":
        by_line = output.suffix in (".jsonl", ".ndjson")
        parts = (export.json_lines if by_line else export.json_array)(frame())
    with opened(output.path, format) as stream:
        if format == "table":
            text(Page(stream))
        stream.writelines(parts)
