import gzip
import json

import polars as pl
import pytest
import xlsxwriter

from oddsift.runtime.messages import InputError
from oddsift.tables import limits, read
from tests.tables.samples import written

WIDE = [f"c{n}" for n in range(limits.COLUMNS + 1)]
LONG = "x" * (limits.CELL_BYTES + 1)
PAST_A_LIMIT = {
    "columns": ",".join(WIDE) + "\n" + ",".join("1" for _ in WIDE),
    "keys": "\n".join(json.dumps({name: 1}) for name in WIDE),
    "cell": f"a,b\n1,2\n3,{LONG}\n",
    "json cell": json.dumps([{"a": LONG}]),
    "line": "a,b\n1,2\n" + "1," * limits.LINE_BYTES,
    "nesting": '{"a":' * 40 + "1" + "}" * 40,
    "nested arrays": '{"a":' + "[" * 200_000 + "]" * 200_000 + "}",
}


@pytest.mark.parametrize("kind", PAST_A_LIMIT)
def test_past_a_limit(kind, tmp_path):
    with pytest.raises(InputError, match=r"table\.csv.*limit"):
        read(written(tmp_path, PAST_A_LIMIT[kind]))


def test_at_the_limits(tmp_path):
    assert read(written(tmp_path, f"a,b\n1,{LONG[1:]}\n"))["b"][0] == LONG[1:]
    names = ",".join(WIDE[1:])
    assert read(written(tmp_path, f"{names}\n{names.upper()}\n")).shape == (1, limits.COLUMNS)


def test_a_file_that_unpacks_too_far(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 2**20)
    with pytest.raises(InputError, match="unpacks to"):
        read(written(tmp_path, gzip.compress(b"a,b\n" * 2**20)))


def test_a_far_off_cell_in_a_sheet(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "a")
        sheet.write(1_000_000, 4000, "b")
    with pytest.raises(InputError, match="limit"):
        read(tmp_path / "far.xlsx")


def test_too_many_cells_to_hold(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "CELLS_AT_ONCE", 99)
    pl.DataFrame({"a": range(100)}).write_parquet(tmp_path / "t.parquet")
    with pytest.raises(InputError, match="100 cells"):
        read(tmp_path / "t.parquet")
