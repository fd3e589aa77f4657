"""Stored state: a zip file of one JSON manifest, NumPy arrays and Parquet columns. No pickle."""

import io
import json
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
import polars as pl

from oddsift.runtime.files import FilePath, replacing
from oddsift.runtime.messages import InputError

Stored = TypeVar("Stored")

_MANIFEST = "manifest.json"
_MEMBER = "$member"
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    pl.exceptions.PolarsError,
    AttributeError,
    EOFError,
    LookupError,
    NotImplementedError,
    RuntimeError,
    TypeError,
    ValueError,
)


class Format(NamedTuple):
    name: str  # as messages call it: "oddsift model"
    version: int


def save(path: FilePath, kind: Format, state: dict[str, Any]) -> None:
    """`state` is nested dicts and lists of JSON scalars, NumPy arrays and Polars series."""
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:

        def add(name: str, content: bytes) -> None:
            # A fixed date makes equal states equal files.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, compresslevel=1)

        def store(value: object) -> object:
            content, name = io.BytesIO(), str(len(archive.filelist))
            if isinstance(value, np.generic):
                return value.item()
            if isinstance(value, np.ndarray):
                np.save(content, value, allow_pickle=False)
                name += ".npy"
            elif isinstance(value, pl.Series):
                value.to_frame().write_parquet(content, compression="uncompressed")
                name += ".parquet"
            else:
                raise TypeError(f"cannot store a {type(value).__name__}")
            add(name, content.getvalue())
            return {_MEMBER: name}

        manifest = {"format": kind.name, "version": kind.version, "state": state}
        add(_MANIFEST, json.dumps(manifest, default=store).encode())


def load(path: FilePath, kind: Format, build: Callable[[dict[str, Any]], Stored]) -> Stored:
    """`build` of the stored state. Whatever is wrong with the file becomes an InputError."""
    path = Path(path).expanduser()
    try:
        with path.open("rb") as file:
            if file.read(2) != b"PK":
                raise InputError(f"{path} is not an {kind.name} file")
            with zipfile.ZipFile(file) as archive:
                _check_kind(archive, path, kind)
                manifest = json.loads(archive.read(_MANIFEST), object_hook=_fetcher(archive))
        return build(manifest["state"])
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from error
    except _DAMAGE as error:
        raise InputError(f"{path} is cut off or damaged ({error})") from error


def _check_kind(archive: zipfile.ZipFile, path: Path, kind: Format) -> None:
    manifest = json.loads(archive.read(_MANIFEST)) if _MANIFEST in archive.namelist() else {}
    if manifest.get("format") != kind.name:
        raise InputError(f"{path} is not an {kind.name} file")
    if manifest["version"] > kind.version:
        raise InputError(
            f"{path} is in format {manifest['version']}, and this oddsift reads up to format "
            f"{kind.version}. Upgrade oddsift to open it."
        )


def _fetcher(archive: zipfile.ZipFile) -> Callable[[dict[str, Any]], object]:
    def fetch(entry: dict[str, Any]) -> object:
        if entry.keys() != {_MEMBER}:
            return entry
        content = io.BytesIO(archive.read(entry[_MEMBER]))
        if entry[_MEMBER].endswith(".npy"):
            return np.load(content, allow_pickle=False)
        return pl.read_parquet(content).to_series()

    return fetch
