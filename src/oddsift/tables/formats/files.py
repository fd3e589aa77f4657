"""From a path, glob, folder or standard input to frames. A file's bytes tell its format."""

import glob
import gzip
import os
import shutil
import sys
import tempfile
import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import polars as pl

from oddsift.runtime.messages import InputError
from oddsift.tables import limits
from oddsift.tables.formats import json_records
from oddsift.tables.formats.delimited import read_delimited
from oddsift.tables.formats.expected import Expected
from oddsift.tables.formats.frames import first_line, flat
from oddsift.tables.formats.text import as_utf8, line_blocks
from oddsift.tables.formats.workbook import read_workbook
from oddsift.tables.names import quoted

STANDARD_INPUT = Path("-")
BLOCK_BYTES = 4 * limits.MIB
CHUNK_CELLS = 5_000_000

_SUFFIXES = {".csv", ".tsv", ".psv", ".json", ".jsonl", ".ndjson", ".parquet", ".pq", ".xlsx"}
_DESCRIPTORS = (Path("/dev"), Path("/dev/fd"))
_GZIP, _PARQUET, _ZIP = b"\x1f\x8b", b"PAR1", b"PK\x03\x04"
_UNSUPPORTED = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel file",
    b"\x28\xb5\x2f\xfd": "packed with zstd",
    b"\xfd7zXZ": "packed with xz",
    b"BZh9": "packed with bzip2",
    b"%PDF": "a PDF file",
}


def paths_of(table: Any) -> list[Path]:
    """The files that `table` names, in order; none if it is a table in memory."""
    parts = table if isinstance(table, list | tuple) else [table]
    if not all(isinstance(part, str | os.PathLike) for part in parts):
        return []
    try:
        return [path for part in parts for path in _expanded(os.fspath(part))]
    except OSError as error:
        raise InputError(f"cannot read {quoted(error.filename)}: {error.strerror}") from error


def source_name(path: Path) -> str:
    return "standard input" if path == STANDARD_INPUT else str(path)


def read_file(path: Path, expected: Expected, whole: bool) -> Iterator[pl.DataFrame]:
    """One file in chunks."""
    source = source_name(path)
    with _faults_named(source):
        path = _rereadable(path)
        start = _first_bytes(path)
        if start.startswith(_PARQUET):
            yield from _read_parquet(path, source, whole)
        elif start.startswith(_ZIP):
            yield _check_cell_sizes(read_workbook(path, source), source)
        else:
            yield from _read_text(path, source, start.startswith(_GZIP), expected)


def is_on_disk(path: Path) -> bool:
    """Another process could open it too, which does not hold for /dev/stdin."""
    return path != STANDARD_INPUT and path.is_file() and path.parent not in _DESCRIPTORS


def is_parquet(path: Path) -> bool:
    with _faults_named(str(path)):
        return _first_bytes(path).startswith(_PARQUET)


def parquet_length(path: Path) -> int:
    with _faults_named(str(path)):
        return _length(_parquet_plan(path, str(path)))


def parquet_rows(path: Path, rows: range) -> pl.DataFrame:
    with _faults_named(str(path)):
        return _slice(_parquet_plan(path, str(path)), rows.start, len(rows), str(path))


def chunk_rows(width: int) -> int:
    return CHUNK_CELLS // max(width, 10)


def read_lazy(plan: pl.LazyFrame, source: str) -> Iterator[pl.DataFrame]:
    columns = plan.collect_schema()
    limits.check_columns(len(columns), source)
    frame = None
    for frame in plan.collect_batches(chunk_size=chunk_rows(len(columns))):
        yield flat(frame, source)
    if frame is None:
        yield flat(pl.DataFrame(schema=columns), source)


@contextmanager
def _faults_named(source: str) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, zlib.error, UnicodeError, pl.exceptions.PolarsError) as error:
        reason = getattr(error, "strerror", None) or first_line(error)
        raise InputError(f"cannot read {source}: {reason}") from error
    except pl.exceptions.PanicException as error:
        raise InputError(f"cannot read {source}: the file is damaged") from error


def _first_bytes(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(8)


def _expanded(name: str) -> list[Path]:
    path = Path(os.path.expanduser(name))  # noqa: PTH111 (pathlib raises on an unknown user)
    if not name:
        raise InputError("the name of the file is empty")
    if path == STANDARD_INPUT or (path.exists() and not path.is_dir()):
        return [path]
    if path.is_dir():
        found = sorted(file for file in path.rglob("*") if _is_table(file, path))
        if not found:
            raise InputError(f"the folder {name} holds no CSV, TSV, JSON, Parquet or xlsx file")
        return found
    matches = sorted(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
    if found := [file for file in matches if file.is_file()]:
        return found
    raise InputError(f"no file matches {name}" if glob.has_magic(name) else f"no such file: {name}")


def _is_table(file: Path, folder: Path) -> bool:
    hidden = any(part.startswith((".", "_", "~$")) for part in file.relative_to(folder).parts)
    suffix = Path(file.name.lower().removesuffix(".gz")).suffix
    return suffix in _SUFFIXES and not hidden and file.is_file()


def _rereadable(path: Path) -> Path:
    """A pipe is copied to a temporary file, since a fit passes over its input more than once."""
    if path.is_file() and path != STANDARD_INPUT:
        return path
    return Path(_copy_of(sys.stdin.buffer if path == STANDARD_INPUT else path).name)


@cache
def _copy_of(pipe: IO[bytes] | Path) -> IO[bytes]:
    copy = tempfile.NamedTemporaryFile(prefix="oddsift-")  # noqa: SIM115 (lives until exit)
    if isinstance(pipe, Path):
        if not pipe.is_fifo():
            raise InputError(f"{pipe} is neither a file nor a pipe")
        with pipe.open("rb") as stream:
            shutil.copyfileobj(stream, copy)
    else:
        shutil.copyfileobj(pipe, copy)
    copy.flush()
    return copy


def _parquet_plan(path: Path, source: str) -> pl.LazyFrame:
    plan = pl.scan_parquet(path.resolve(), glob=False)
    limits.check_columns(len(plan.collect_schema()), source)
    return plan


def _length(plan: pl.LazyFrame) -> int:
    return int(plan.select(pl.len()).collect().item())


def _slice(plan: pl.LazyFrame, start: int, rows: int, source: str) -> pl.DataFrame:
    return _check_cell_sizes(flat(plan.slice(start, rows).collect(), source), source)


def _read_parquet(path: Path, source: str, whole: bool) -> Iterator[pl.DataFrame]:
    plan = _parquet_plan(path, source)
    rows, width = _length(plan), len(plan.collect_schema())
    if whole:
        limits.check_cells(rows * width, source, limits.CELLS_AT_ONCE)
    step = max(rows, 1) if whole else chunk_rows(width)
    for start in range(0, max(rows, 1), step):
        yield _slice(plan, start, step, source)


def _read_text(path: Path, source: str, packed: bool, expected: Expected) -> Iterator[pl.DataFrame]:
    if packed:
        _check_unpacking(path, source)
    blocks = map(as_utf8, line_blocks(_pieces(path, source, packed)))
    first = next(blocks, b"")
    if not first or first.isspace():
        raise InputError(f"{source} is empty")
    if json_records.is_json(first):
        for frame in json_records.read_json(chain([first], blocks), source):
            yield json_records.with_fields(_check_cell_sizes(frame, source), expected.optional)
    else:
        yield from read_delimited(chain([first], blocks), source, expected.numbers)


def _pieces(path: Path, source: str, packed: bool) -> Iterator[bytes]:
    size = 0
    with path.open("rb") as raw, gzip.open(raw) if packed else raw as stream:
        while piece := stream.read(BLOCK_BYTES):
            if not size:
                _check_is_text(piece, source)
            piece += stream.readline(limits.MIB)  # whole lines spare a copy of the block
            size += len(piece)
            limits.check_unpacked(size, raw.tell(), source)
            yield piece


def _check_unpacking(path: Path, source: str) -> None:
    """Unpacking alone is quick, so a file that grows too far is refused before any parsing."""
    pieces = _pieces(path, source, packed=True)
    deque(islice(pieces, limits.UNPACKED_BYTES // BLOCK_BYTES + 1), maxlen=0)


def _check_is_text(start: bytes, source: str) -> None:
    nested = dict.fromkeys((_GZIP, _PARQUET, _ZIP), "a packed file inside a packed file")
    for signature, kind in (_UNSUPPORTED | nested).items():
        if start.startswith(signature):
            raise InputError(f"{source} is {kind}; unpack it, or save it as CSV, Parquet or xlsx")


def _check_cell_sizes(frame: pl.DataFrame, source: str) -> pl.DataFrame:
    for longest in frame.select(pl.col(pl.String).str.len_bytes().max()):
        if (longest.item() or 0) > limits.CELL_BYTES:
            raise InputError(f"{source}, column {quoted(longest.name)}: {limits.LONG_CELL}")
    return frame
