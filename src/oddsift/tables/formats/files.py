"""One file as frames. Its bytes tell its format."""

import gzip
import zlib
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import IO, NamedTuple

import polars as pl

from oddsift.runtime.messages import InputError
from oddsift.tables import limits
from oddsift.tables.formats import json_records
from oddsift.tables.formats.delimited import read_delimited
from oddsift.tables.formats.extras import records_only
from oddsift.tables.formats.frames import first_line, flat, with_absent
from oddsift.tables.formats.lines import as_utf8, line_blocks
from oddsift.tables.formats.paths import rereadable, source_name
from oddsift.tables.formats.workbook import read_workbook
from oddsift.tables.names import quoted

BLOCK_BYTES = 8 * limits.MIB
CHUNK_CELLS = 5_000_000

_GZIP, _PARQUET, _ZIP = b"\x1f\x8b", b"PAR1", b"PK\x03\x04"
_UNSUPPORTED = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel file",
    b"\x28\xb5\x2f\xfd": "packed with zstd",
    b"\xfd7zXZ": "packed with xz",
    b"BZh9": "packed with bzip2",
    b"%PDF": "a PDF file",
}


class Expected(NamedTuple):
    """What a schema can tell a reader in advance."""

    optional: Sequence[str] = ()  # fields that every JSON record may leave out
    numbers: Mapping[str, pl.DataType] = {}  # worth parsing on the way in


NOTHING = Expected()


def read_file(path: Path, expected: Expected, whole: bool) -> Iterator[pl.DataFrame]:
    """One file in chunks."""
    source = source_name(path)
    with _faults_named(source):
        path = rereadable(path)
        start = _first_bytes(path)
        if start.startswith(_PARQUET):
            yield from _read_parquet(path, source, whole)
        elif start.startswith(_ZIP):
            sheet = _check_cell_sizes(read_workbook(path, source), source)
            yield from records_only(iter([sheet]), source)
        else:
            yield from _read_text(path, source, start.startswith(_GZIP), expected)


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
            yield with_absent(_check_cell_sizes(frame, source), expected.optional)
    else:
        frames = read_delimited(chain([first], blocks), source, expected.numbers)
        yield from records_only(frames, source)


def _pieces(path: Path, source: str, packed: bool) -> Iterator[bytes]:
    size = 0
    with path.open("rb") as raw, gzip.open(raw) if packed else raw as stream:
        while piece := stream.read(BLOCK_BYTES if packed else _block_size(raw)):
            if not size:
                _check_is_text(piece, source)
            size += len(piece)
            limits.check_unpacked(size, raw.tell(), source)
            yield piece


def _block_size(file: IO[bytes]) -> int:
    """To the end of a line, since a block of whole lines need not be copied."""
    start = file.tell()
    file.seek(start + BLOCK_BYTES)
    rest_of_line = file.readline(limits.MIB)
    file.seek(start)
    return BLOCK_BYTES + len(rest_of_line)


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
