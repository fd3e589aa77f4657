"""The files that a path, glob, folder or standard input stands for."""

import glob
import os
import shutil
import sys
import tempfile
from functools import cache
from pathlib import Path
from typing import IO, Any

from oddsift.runtime.messages import InputError
from oddsift.tables.names import quoted

STANDARD_INPUT = Path("-")

_SUFFIXES = {".csv", ".tsv", ".psv", ".json", ".jsonl", ".ndjson", ".parquet", ".pq", ".xlsx"}
_DESCRIPTORS = (Path("/dev"), Path("/dev/fd"))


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


def input_files(table: Any) -> list[Path]:
    """The files on disk that `table` stands for."""
    return [path for path in paths_of(table) if path != STANDARD_INPUT]


def is_on_disk(path: Path) -> bool:
    """Another process could open it too, which does not hold for /dev/stdin."""
    return path != STANDARD_INPUT and path.is_file() and path.parent not in _DESCRIPTORS


def rereadable(path: Path) -> Path:
    """A pipe is copied to a temporary file, since a fit passes over its input more than once."""
    if path.is_file() and path != STANDARD_INPUT:
        return path
    return Path(_copy_of(sys.stdin.buffer if path == STANDARD_INPUT else path).name)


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
