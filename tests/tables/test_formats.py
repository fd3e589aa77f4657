import csv
import gzip
import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from oddsift.runtime.messages import InputError
from oddsift.tables import Partitioned, chunks, input_files, learn_schema, read
from oddsift.tables.formats import files
from tests.tables.samples import orders, reading, values, written

TABLE = orders()
CSV = TABLE.write_csv()
EUROPEAN = TABLE.write_csv(separator=";", decimal_comma=True, datetime_format="%d.%m.%Y %H:%M")
RECORDS = json.loads(TABLE.write_json())


def binary(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


FORMS = {
    "csv": CSV,
    "tabs": TABLE.write_csv(separator="\t"),
    "pipes": TABLE.write_csv(separator="|"),
    "semicolons and decimal commas": EUROPEAN,
    "all quoted": TABLE.write_csv(quote_style="always"),
    "byte-order mark": CSV.encode("utf-8-sig"),
    "utf-16": CSV.encode("utf-16"),
    "utf-16 big-endian without a mark": CSV.encode("utf-16-be"),
    "windows-1252": EUROPEAN.encode("cp1252"),
    "crlf": CSV.replace("\n", "\r\n"),
    "cr": CSV.replace("\n", "\r"),
    "no last line end": CSV.rstrip(),
    "blank lines": "\n" + CSV.replace("\n", "\n\n"),
    "rows of separators": CSV.replace("\n", "\n,,,,,,,\n", 5),
    "two files joined": TABLE[:30].write_csv() + "\ufeff" + TABLE[30:].write_csv(),
    "units": CSV.replace("\n", "\n,,,,EUR,pieces,,\n", 1),
    "total": CSV + f"Total,,,,{TABLE['amount'].sum():.2f},,,\n",
    "title": "Orders, first quarter\nExported: today\n\n" + CSV,
    "padded title": "Orders,,,,,,,\n,,,,,,,\n" + CSV,
    "separator hint": "sep=;\n" + EUROPEAN,
    "gzip": gzip.compress(CSV.encode()),
    "json lines": TABLE.write_ndjson(),
    "json lines without nulls": "\n".join(
        json.dumps({key: cell for key, cell in record.items() if cell is not None})
        for record in RECORDS
    ),
    "json array": TABLE.write_json(),
    "indented json in a wrapper": json.dumps({"count": 60, "data": RECORDS}, indent=2),
    "gzip json": gzip.compress(TABLE.write_ndjson().encode()),
    "parquet": binary(TABLE.write_parquet),
    "xlsx": binary(TABLE.write_excel),
    "xlsx away from the corner": binary(lambda buffer: TABLE.write_excel(buffer, position="C4")),
}
FRAMES = {
    "lazy": TABLE.lazy(),
    "pandas": TABLE.to_pandas(),
    "pandas objects": TABLE.to_pandas().astype(object),
    "pandas categories": TABLE.to_pandas().astype("category"),
    "pandas nullable": TABLE.to_pandas().convert_dtypes(),
    "pandas on arrow": TABLE.to_pandas(use_pyarrow_extension_array=True),
    "pandas index": TABLE.to_pandas().set_index("order"),
    "arrow": TABLE.to_arrow(),
    "polars categories": TABLE.with_columns(pl.col(pl.String).cast(pl.Categorical)),
    "narrow floats": TABLE.with_columns(pl.col("amount", "quantity").cast(pl.Float32)),
    "decimals": TABLE.with_columns(pl.col("amount").cast(pl.Decimal(12, 2))),
    "dictionaries": TABLE.to_dicts(),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_saved_form_reads_alike(form, tmp_path):
    path = written(tmp_path, FORMS[form], "table[1].dat")
    assert reading(path) == reading(TABLE)
    assert reading(path, learn_schema(TABLE)) == reading(TABLE)


@pytest.mark.parametrize("form", FRAMES)
def test_every_frame_reads_alike(form):
    assert reading(FRAMES[form]) == reading(TABLE)
    assert reading(FRAMES[form], learn_schema(TABLE)) == reading(TABLE)


@pytest.mark.parametrize("seed", range(40))
def test_written_cells_are_read_back(seed, tmp_path, monkeypatch):
    generator = np.random.default_rng(seed)
    alphabet = [*"abé€07 ,;|\t\"'\n\\#-", "NA"]
    width = generator.integers(2, 6)
    rows = [
        [f"r{row}"]
        + ["".join(generator.choice(alphabet, generator.integers(6))) for _ in range(width)]
        for row in range(generator.integers(40, 400))
    ]
    text = io.StringIO()
    writer = csv.writer(
        text,
        delimiter=",;\t|"[seed % 4],
        quoting=csv.QUOTE_ALL if seed % 3 == 0 else csv.QUOTE_MINIMAL,
        lineterminator="\r\n" if seed % 2 else "\n",
    )
    writer.writerows([[f"c{column}" for column in range(width + 1)], *rows])
    encoding = generator.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])
    monkeypatch.setenv("ODDSIFT_THREADS", str(1 + seed // 20))
    monkeypatch.setattr(files, "BLOCK_BYTES", int(generator.choice([701, 2**20])))
    found = read(written(tmp_path, text.getvalue().encode(encoding)))
    assert found.rows() == [tuple(cell or None for cell in row) for row in rows]


@pytest.mark.parametrize("line", [2, 3, 150, 400, 401])
@pytest.mark.parametrize("fault", ["1,2", "1,2,3,4", "1,2,3,", '1,"2,3', '"a,b",2'])
def test_a_ragged_row_is_an_error_with_its_line(line, fault, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "BLOCK_BYTES", 1000)
    lines = ["a,b,c", *(f"{row},x,{row % 3 or ''}" for row in range(400))]
    lines[line - 1] = fault
    with pytest.raises(InputError, match=rf"table.csv, line {line}:"):
        read(written(tmp_path, "\n".join(lines)))


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ('a,b\n5" nail,1\n6" nail,2\nx,3\n', [('5" nail', "1"), ('6" nail', "2"), ("x", "3")]),
        ('a, b\n1, "x, y"\n2, "z"\n', [("1", "x, y"), ("2", "z")]),
        ("a,b\n1,x,\n2,y,\n", [("1", "x", None), ("2", "y", None)]),
        ("name\nx\ny z\n", [("x",), ("y z",)]),
        (",a\n0,x\n1,y\n", [("0", "x"), ("1", "y")]),
        ("Exported:,2024-01-01\n\na,b\nx,1\ny,2\n", [("x", "1"), ("y", "2")]),
        ("Sales\nland,2023,2024\nx,1,2\ny,3,4\n", [("x", "1", "2"), ("y", "3", "4")]),
        ("a,b,c\nx,,\ny,,\nz,1,2\n", [("x", None, None), ("y", None, None), ("z", "1", "2")]),
        ("a;b\n1,5;2,5\n", [("1,5", "2,5")]),
        ("a,b\n", []),
    ],
)
def test_odd_layouts(text, rows, tmp_path):
    assert read(written(tmp_path, text)).rows() == rows


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n1,2,3\n4,5,6\n", "line 2: 3 cells, but the header has 2"),
        ('{"a": 1}\n{"a": }\n', "line 2: not valid JSON"),
        ('{"a": 1}\n[1]\n', "line 2: not a JSON object"),
        ('# note\n{"a": 1, "b": 2}\n{"a": 1, "b": 2}\n', "line 1: not valid JSON"),
        ("[[1, 2]]", "item 1 is not a JSON object"),
        (FORMS["parquet"][:-20], "cannot read"),
        (FORMS["xlsx"][:500], "cannot read"),
        (FORMS["gzip"][:-20], "cannot read"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "is not CSV"),
        (b"\xd0\xcf\x11\xe0" + bytes(100), "Excel"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(content, message, tmp_path):
    with pytest.raises(InputError, match=rf"(?=.*table\.csv).*{message}"):
        read(written(tmp_path, content))


@pytest.mark.parametrize("form", ["csv", "utf-16", "json array", "gzip", "parquet", "xlsx"])
def test_a_damaged_file_gives_no_traceback(form, tmp_path):
    generator, outcomes = np.random.default_rng(0), []
    whole = FORMS[form].encode() if isinstance(FORMS[form], str) else FORMS[form]
    for _ in range(15):
        damaged = bytearray(whole)
        damaged[generator.integers(len(whole))] = generator.integers(256)
        try:
            outcomes.append(len(read(written(tmp_path, bytes(damaged)))))
        except InputError as error:
            assert "table.csv" in str(error)
    assert set(outcomes) <= {len(TABLE)}


def test_a_late_odd_number_is_found_in_a_plain_file(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(files, "BLOCK_BYTES", 100)
    schema = learn_schema({"size": [1, 2, 3], "kind": ["a", None, "b"]})
    text = "size,kind\n" + "1,\n" * 100 + '"1,234.5",a\nlots,b\n2,a\n'
    assert values(schema.encode(written(tmp_path, text)))[-4:] == ["1", "1234.5", "missing", "2"]
    assert "column 'size', row 101: 'lots'" in caplog.text


def test_blank_lines_under_a_wide_header_take_no_memory(tmp_path):
    names = ",".join(f"c{n}" for n in range(2000))
    path = written(tmp_path, names + "\n" * 100_000 + ",\n" * 100_000 + names.upper())
    assert read(path).shape == (1, 2000)


def test_what_is_passed_over_is_told(tmp_path, caplog):
    read(written(tmp_path, "My title\na,b\n,kg\nx,1\n,\ny,2\nz,3\na,b\nTotal,6\n"))
    told = ("My title", "'kg'", "1 blank row", "1 repeated header", "which is a total")
    assert all(part in caplog.text for part in told)


@pytest.mark.parametrize(
    ("first", "last", "rows"),
    [
        ("-,[kg],m/s2", "x,1,1", 41),
        ("x,unknown,unknown", "x,1,1", 42),
        ("A17,unknown,unknown", "x,1,1", 42),
        (",NA,NA", "x,1,1", 42),
        (",inf,", "x,1,1", 42),
        ("x,0,0", "Total,,80", 41),
        ("x,0,0", 'Grand total:,"1,200.00",', 41),
        ("x,0,0", "Total,35,2", 42),
        ("x,0,0", "Total,diesel,80", 42),
    ],
)
def test_units_and_totals_are_told_from_odd_records(first, last, rows, tmp_path):
    text = "\n".join(["shop,weight,pull", first, *["x,30,2"] * 40, last, ""])
    assert len(read(written(tmp_path, text))) == rows


def test_a_total_that_sums_many_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "BLOCK_BYTES", 300)
    assert len(read(written(tmp_path, "a,b\n" + "x,2\n" * 500 + "Total,1000\n"))) == 500


def test_units_and_a_total_in_a_sheet(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        for position, row in enumerate([["a", "b"], ["", "kg"], *[["x", 1.5]] * 4, ["Sum", 6]]):
            sheet.write_row(position, 0, row)
    assert read(tmp_path / "book.xlsx").rows() == [("x", 1.5)] * 4


def test_a_late_windows_1252_letter(tmp_path):
    path = written(tmp_path, ("a,b\n" + "x,1\n" * 50_000 + "café,2\n").encode("cp1252"))
    assert read(path)["a"][-1] == "café"


def test_a_million_whole_numbers_then_a_fraction(tmp_path):
    path = written(tmp_path, "size\n" + "".join(f"{n}\n" for n in range(100)) * 10_000 + "1.6\n")
    assert (
        learn_schema(Partitioned(path).sample(0, rows=1000).frame).encode(path).numbers[0, -1]
        == 1.6
    )


def test_nested_fields_become_dotted_columns(tmp_path):
    records = [{"user": {"name": "a", "geo": {"lat": 1.5}}, "tags": ["x", "y"]}, {"user": None}]
    expected = {"user.name": ["a", None], "user.geo.lat": [1.5, None], "tags": ['["x","y"]', None]}
    for table in (written(tmp_path, json.dumps(records)), pl.DataFrame(records)):
        assert read(table).to_dict(as_series=False) == expected


def test_a_workbook_with_a_cover_sheet_and_a_title(tmp_path, caplog):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        book.add_worksheet("Read me").write(0, 0, "Exported today")
        sheet = book.add_worksheet("Data")
        rows = [["Title"], [], ["a", "b"], ["007", 0.1234567890123], [7, 2]]
        for position, row in enumerate(rows):
            sheet.write_row(position, 0, row)
    assert read(tmp_path / "book.xlsx").rows() == [("007", 0.1234567890123), ("7", 2)]
    assert "'Read me'" in caplog.text


def test_folders_globs_and_lists_join_their_files(tmp_path):
    TABLE[:20].write_csv(tmp_path / "1.csv")
    TABLE[20:40, ::-1].rename(str.upper).write_parquet(tmp_path / "2.parquet")
    TABLE[40:].write_ndjson(tmp_path / "3.jsonl")
    written(tmp_path, "not a table", "readme.md")
    paths = sorted(tmp_path.glob("?.*"))
    for table in (tmp_path, f"{tmp_path}/?.*", paths):
        assert input_files(table) == paths
        assert reading(table) == reading(TABLE)
    with pytest.raises(InputError, match=r"other\.csv lacks"):
        read([*paths, written(tmp_path, "a,b\n1,2\n", "other.csv")])
    for absent in (tmp_path / "no.csv", f"{tmp_path}/*.tsv"):
        with pytest.raises(InputError, match=r"no (such file|file matches)"):
            read(absent)


def test_standard_input_can_be_read_twice(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FORMS["gzip"])))
    assert reading("-") == reading(TABLE)
    assert input_files("-") == []


def test_a_sample_is_even_and_the_same_for_any_chunking(tmp_path, monkeypatch):
    table = pl.DataFrame({"row": np.arange(20_000)})
    whole, total = Partitioned(table).sample(1, rows=1000)
    table.write_parquet(tmp_path / "t.parquet")
    monkeypatch.setattr(files, "CHUNK_CELLS", 7000)
    assert max(map(len, chunks(tmp_path / "t.parquet"))) == 700
    for source in (tmp_path / "t.parquet", table.lazy()):
        assert Partitioned(source).sample(1, rows=1000).frame.equals(whole)
    assert (total, whole["row"].n_unique()) == (20_000, 1000) and whole["row"].is_sorted()
    assert np.bincount(whole["row"] // 5000).min() > 200
    assert Partitioned(table).sample(0).frame.equals(table)


def test_blocks_are_gathered_into_chunks_of_bounded_size(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "BLOCK_BYTES", 100)
    monkeypatch.setattr(files, "CHUNK_CELLS", 3000)
    parts = list(chunks(written(tmp_path, "a,b\n" + "".join(f"{n},x\n" for n in range(1000)))))
    assert len(parts) == 4 and max(map(len, parts)) <= 300
    assert pl.concat(parts)["a"].to_list() == list(map(str, range(1000)))


def test_awkward_names_and_types():
    table = pl.DataFrame({"^a.*$": [True, False], "*": pl.Series([2**100, 1], dtype=pl.Int128)})
    records = learn_schema(table).encode(table)
    assert [values(records, i) for i in (0, 1)] == [["true", "false"], [str(2**100), "1"]]


def test_mixed_objects_in_pandas():
    cells = [7, 7.0, "7", "007", None, np.nan, pd.NA, pd.NaT, "", True, b"x", [1], 10**30]
    frame = pd.DataFrame({"a": pd.Series(cells, dtype=object)})
    expected = ["7"] * 3 + ["007"] + ["missing"] * 5 + ["true", "x", "[1]", str(10**30)]
    assert values(learn_schema(frame).encode(frame)) == expected


@pytest.mark.parametrize("count", [127, 128, 255, 256, 257, 65_535, 65_536])
def test_pandas_categories_at_the_ends_of_code_widths(count):
    labels = [*(f"v{n}" for n in range(count)), None]
    assert read(pd.DataFrame({"a": pd.Categorical(labels)}))["a"].to_list() == labels


def test_pandas_needs_no_pyarrow():
    script = """
import sys; sys.modules["pyarrow"] = None
import pandas as pd
from oddsift.tables import read
frame = pd.DataFrame({"a": ["x", None], "b": pd.array([1, None]), "c": pd.Categorical(["y", None])})
frame["d"] = pd.to_datetime(["2024-01-01T01:00+01:00", None])
print(read(frame).write_csv(datetime_format="%F %H"))
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.stdout.strip() == "a,b,c,d\nx,1,y,2024-01-01 00\n,,,", run.stderr
