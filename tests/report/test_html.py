"""The pages as files: their size, their data, and the text that goes into them."""

import json
import re
from dataclasses import replace
from datetime import datetime

import numpy as np
import polars as pl
import pytest

import oddsift
from oddsift import tables
from oddsift.report import html
from oddsift.report.html.surprise import Mapper
from oddsift.tables.spreadsheet import guarded, unguarded
from oddsift.tables.text import as_written
from tests.report import pages

LIMIT = 2_000_000


def data_of(path):
    return json.loads(re.search(r'id="report">(.*?)</script>', path.read_text("utf-8"))[1])


def test_the_guard_has_an_exact_inverse():
    texts = [
        *pages.FORMULAS,
        "''",
        "'",
        "'=1",
        " =1",
        "\t1",
        "\uff1d1",
        "-1+1",
        "-1.5e-7",
        "",
        None,
    ]
    frame = pl.DataFrame({"=a": texts, "'=a": range(len(texts))})
    safe = guarded(frame)
    assert safe.columns == ["'=a", "''=a"]
    assert [t for t in safe["'=a"] if t and t.strip()[0] in "=+-@\uff1d"] == ["-1.5e-7"]
    assert unguarded(safe).equals(frame)


def test_an_apostrophe_that_is_no_guard_stays():
    frame = pl.DataFrame({"town": ["'s-Hertogenbosch", "'-5"]})
    assert unguarded(frame).equals(frame)


@pytest.mark.parametrize(
    "times", [[datetime(2024, 1, 1 + i % 28, i % 24, 0, 0, i) for i in range(200)], range(200)]
)
def test_written_records_are_read_back_the_same(times):
    amounts = [f"{1 + i / 1000:.3f}".replace(".", ",") for i in range(199)] + ["0,5"]
    history = pl.DataFrame({"at": times, "amount": amounts, "kind": ["a", None] * 100})
    schema = tables.learn_schema(history, tables.Options(time="at"))
    records = schema.encode(history.with_columns(pl.col("kind").replace("a", "new")))
    for rows in ([123], slice(None)):
        before = records.take(rows)
        after = schema.encode(as_written(before))
        assert np.array_equal(after.codes, before.codes)
        assert np.array_equal(after.numbers, before.numbers)
        assert np.array_equal(after.times, before.times)


def test_the_policy_allows_only_the_pages_own_code(tmp_path):
    pages.scanned().to_html(path := tmp_path / "r.html")
    head = path.read_text("utf-8")[:2000]
    assert "default-src &#39;none&#39;" in head
    assert "unsafe" not in head
    assert '<meta name="generator" content="oddsift' in head


def test_the_map_is_darkest_where_the_group_was_planted():
    drawn = Mapper(pages.scanned()).map(pages.scanned().patterns[0])
    assert drawn.bands[0].column == pages.COLUMN
    assert drawn.bands[0].in_group == {4: f"M0 0h{pages.PLANTED}"}
    assert 4 not in drawn.bands[0].in_others


def test_many_patterns_of_long_values_stay_under_the_limit(tmp_path):
    """Records are left out whole: a value cut short would be saved as another."""
    long = pl.col("=note") + "<é" * 2000
    result = pages.model().scan(pages.table(3000, 3).with_columns(long))
    pattern = replace(pages.scanned().patterns[0], rule="<" * 10_000)
    patterns = tuple(replace(pattern, rows=tuple(range(i, i + 6))) for i in range(0, 3000, 6))
    replace(result, patterns=patterns).to_html(path := tmp_path / "r.html")
    assert path.stat().st_size < LIMIT
    assert "weaker patterns" in path.read_text("utf-8")
    data = data_of(path)
    place = data["names"].index("'=note")
    assert data["values"] and all(v[place].endswith("<é" * 2000) for v in data["values"].values())


def test_a_large_pattern_is_saved_by_200_of_its_records(tmp_path):
    pattern = replace(pages.scanned().patterns[0], rows=tuple(range(300)))
    replace(pages.scanned(), patterns=(pattern,)).to_html(path := tmp_path / "r.html")
    rows = data_of(path)["patterns"]["1"]["rows"]
    assert (len(set(rows)), min(rows), max(rows)) == (200, 0, 299)


def test_a_million_ranked_records_stay_under_the_limit(tmp_path):
    ranking = pages.model().rank(pages.batch(), values=True)
    million = ranking[np.arange(10**6) % 300].with_columns(row=pl.int_range(10**6))
    html.write_ranking(million, pages.model(), path := tmp_path / "r.html")
    assert path.stat().st_size < LIMIT
    assert len(data_of(path)["list"]["lines"]) == 1000


def test_ten_eventful_years_stay_under_the_limit_and_keep_the_strongest(tmp_path):
    pages.monitored(3650, every=2).to_html(path := tmp_path / "r.html")
    text = path.read_text("utf-8")
    assert path.stat().st_size < LIMIT
    assert 'id="pattern-3649-0"' in text
    assert 'id="period-1"' not in text
    assert "with weaker findings" in text


def test_pages_with_nothing_to_show(tmp_path):
    path = tmp_path / "r.html"
    pages.model().scan(pages.table(300, 4), level=1e-4).to_html(path)
    assert "<h1>Nothing found in 300 records" in path.read_text("utf-8")
    html.write_ranking(pages.model().rank(pages.batch()).clear(), None, path)
    assert "The list is empty." in path.read_text("utf-8")
    for days in (0, 1):
        pages.monitored(days, every=5).to_html(path)
        assert "<details" not in path.read_text("utf-8")


def test_a_path_that_cannot_be_written_is_the_users_fault(tmp_path):
    with pytest.raises(oddsift.InputError, match="absent"):
        pages.scanned().to_html(tmp_path / "absent" / "r.html")
