"""The first table in an xlsx workbook."""

import logging
import re
import zipfile
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from oddsift.runtime.messages import InputError, notice
from oddsift.tables import limits
from oddsift.tables.formats import header
from oddsift.tables.formats.extras import tell_of_rows, without_blank_rows
from oddsift.tables.formats.frames import first_line
from oddsift.tables.names import distinct_names, listed, quoted

if TYPE_CHECKING:
    import fastexcel

_FILLED_CELL = re.compile(rb"""\sr=["']([A-Z]{1,7})(\d{1,12})["'][^<>]*(?<!/)>""")

logging.getLogger("fastexcel").setLevel(logging.ERROR)  # it warns of every empty column


def read_workbook(path: Path, source: str) -> pl.DataFrame:
    import fastexcel

    try:
        _check_size(path, source)
        book = fastexcel.read_excel(path.read_bytes())
        name, rows = _first_table(book, source)
        names, start = header.names_and_start(rows, source)
        body = book.load_sheet(name, header_row=None, skip_rows=start, schema_sample_rows=None)
        frame = body.to_polars()
    except (fastexcel.FastExcelError, zipfile.BadZipFile, RuntimeError) as error:
        raise InputError(f"cannot read {source} as xlsx: {first_line(error)}") from error
    if others := [other for other in book.sheet_names if other != name]:
        notice(f"{source}: read the sheet {quoted(name)}, and not {listed(others)}")
    frame.columns = distinct_names(names)
    kept = without_blank_rows(frame)
    tell_of_rows(len(frame) - len(kept), "blank row", source)
    return kept


def _first_table(book: "fastexcel.ExcelReader", source: str) -> tuple[str, list[list[str]]]:
    """The name and top rows of the first sheet that is more than a cover page, if there is one."""
    covers = []
    for name in book.sheet_names:
        top = book.load_sheet(
            name, header_row=None, skip_rows=0, n_rows=header.HEAD_ROWS, dtypes="string"
        )
        rows = [[cell or "" for cell in row] for row in top.to_polars().iter_rows()]
        if top.visible == "visible" and any(map(header.filled, rows)):
            if sum(header.filled(row) > 1 for row in rows) > 1:
                return name, rows
            covers.append((name, rows))
    if not covers:
        raise InputError(f"{source} is empty")
    return covers[0]


def _check_size(path: Path, source: str) -> None:
    """The reader lays a sheet out in full, so one far-off cell could take all memory."""
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        limits.check_unpacked(size, path.stat().st_size, source)
        limits.check_document(size, source)
        for name in archive.namelist():
            width = height = 0
            with archive.open(name) as member:
                tail = b""
                while piece := member.read(limits.MIB):
                    if cells := _FILLED_CELL.findall(tail + piece):
                        letters, numbers = map(set, zip(*cells, strict=True))
                        width = max(width, *map(_column_number, letters))
                        height = max(height, *map(int, numbers))
                    tail = piece[-256:]
            limits.check_columns(width, source)
            limits.check_cells(width * height, source, limits.SHEET_CELLS)


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(letters[::-1]))
