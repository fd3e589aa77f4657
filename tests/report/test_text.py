import csv
import io
import json

import polars as pl
import pytest
from rich.cells import cell_len

from oddsift.report import export, sentences
from oddsift.report.terminal import Heading, Page


@pytest.fixture
def stream(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("TTY_COMPATIBLE", "0")
    return io.StringIO()


@pytest.mark.parametrize(
    ("value", "is_bound", "spelled"),
    [
        (0.0314, False, "p = 0.031"),
        (1.0, False, "p = 1"),
        (2.44e-7, False, "p = 2.4e-07"),
        (0.005, True, "p < 0.005"),
        (0.0, False, "p < 1e-300"),
    ],
)
def test_p_values(value, is_bound, spelled):
    assert sentences.p_equals(value, is_bound) == spelled


@pytest.mark.parametrize("width", [3, 60])
def test_a_table_fits_the_screen_and_loses_no_word(stream, width):
    words = [f"語{number}" for number in range(60)]
    Page(stream).table([Heading("n", True), Heading("why")], [["1" * width, " ".join(words)]])
    lines = stream.getvalue().splitlines()
    assert max(map(cell_len, lines)) <= 80
    assert stream.getvalue().split()[3:] == words
    assert lines == [line.rstrip() for line in lines]


def test_csv_disarms_formulas_and_leaves_numbers():
    frame = pl.DataFrame({"=a": ["=1+1", "-3.5", "-x", "\x1b[m", None], "^n.*$": [-1.5] * 5})
    header, *rows = csv.reader(io.StringIO("".join(export.csv_parts(frame))))
    assert header == ["'=a", "^n.*$"]
    assert rows == [[text, "-1.5"] for text in ("'=1+1", "-3.5", "'-x", r"\x1b[m", "")]


@pytest.mark.parametrize("rows", [0, 1, 5])
def test_json_is_ascii_and_exact(rows, monkeypatch):
    monkeypatch.setattr(export, "_ROWS_AT_ONCE", 2)
    frame = pl.DataFrame({"é": ["a\n", "\x7f\x9b", "😀\\", None, "\u2028"]}).head(rows)
    text = "".join(export.json_array(frame))
    assert text.isascii()
    assert text.replace("\n", "").isprintable()
    assert json.loads(text) == frame.to_dicts()
