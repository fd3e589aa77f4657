from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from oddsift.runtime.messages import InputError
from oddsift.tables import NO_TIME, Options, learn_schema, parse_times
from oddsift.tables.formats import files
from tests.tables.samples import reading, values

PLAIN = learn_schema({"x": [0.5, 1.5, 2.5]})
MOMENTS = [datetime(2024, 2, 27, 0, 5) + timedelta(hours=7 * n) for n in range(40)]


def microseconds(moments):
    return np.array(moments, "datetime64[us]").astype(np.int64).tolist()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234.5", "1,000", " 7 "], [1234.5, 1000, 7]),
        (["1.234,5", "1.000", "0,25"], [1234.5, 1000, 0.25]),
        (["1 234,5", "1\u00a0000", "2'500"], [1234.5, 1000, 2500]),
        (["$1,200.50", "-$3", "4 €"], [1200.5, -3, 4]),
        (["R$ 12,50", "3 kr", "4 CAD"], [12.5, 3, 4]),
        (["(3.5)", "\u22124", "5-"], [-3.5, -4, -5]),
        (["12.3%", "7 %", "100%"], [0.123, 0.07, 1]),
        (["1e3", "+2", ".5"], [1000, 2, 0.5]),
        (["12,34,567.5", "1", "2"], [1234567.5, 1, 2]),
        (["12,500", "999", "1,001"], [12500, 999, 1001]),
        (["12.500", "999", "1.001"], [12500, 999, 1001]),
        (["13:45", "12:30 AM", "106:00:00"], [13.75, 0.5, 106]),
        (["inf", "-Infinity", "1e999", "1", "2"], [1e150, -1e150, 1e150, 1, 2]),
        (["1", "NA", "n/a", "null", "", "2", "3"], [1, *[np.nan] * 4, 2, 3]),
    ],
)
def test_numbers(cells, expected):
    table = {"x": cells}
    np.testing.assert_equal(learn_schema(table).encode(table).numbers[0], expected)
    if cells[0] != "12.500":  # a history of fractions written with points governs that one
        np.testing.assert_equal(PLAIN.encode(table).numbers[0], expected)


def test_an_ambiguous_number_needs_the_option_or_another_column():
    table = {"x": ["1,234", "5,678", "9,012"]}
    with pytest.raises(InputError, match=r"'x'.*decimal"):
        learn_schema(table)
    assert learn_schema(table, Options(decimal=".")).columns[0].low == 1234
    assert learn_schema(table, Options(decimal=",")).columns[0].low == 1.234
    assert learn_schema(table | {"y": ["0,5", "1", "2"]}).columns[0].low == 1.234
    assert learn_schema(table | {"y": ["0.5", "1", "2"]}).columns[0].low == 1234
    points = {"x": ["1.234", "5.678", "9.012"]}
    assert "decimal=','" in learn_schema(points).notices[0]
    assert learn_schema(points | {"y": ["0,5", "1", "2"]}).columns[0].low == 1234


def test_the_historys_mark_governs_unless_a_batch_proves_its_own():
    schema = learn_schema({"x": ["1.234,5", "2,5", "3"]})
    assert schema.encode({"x": ["1.234"]}).numbers[0, 0] == 1234
    assert schema.encode({"x": ["1,234"]}).numbers[0, 0] == 1.234
    assert schema.encode({"x": ["1.234", "2.5"]}).numbers[0, 0] == 1.234


def test_a_history_of_large_whole_numbers_makes_points_mark_thousands():
    large, small = learn_schema({"x": [5, 7_000, 90_000]}), learn_schema({"x": [5, 7, 9]})
    assert large.encode({"x": ["12.345", "7"]}).numbers[0, 0] == 12_345
    assert large.encode({"x": ["12.345", "7000"]}).numbers[0, 0] == 12.345
    assert small.encode({"x": ["12.345", "7"]}).numbers[0, 0] == 12.345
    assert [large.encode_one({"x": "12.345"})[1].item() for _ in range(2)] == [12_345] * 2


def test_text_among_numbers_is_told_once_with_its_place(caplog, monkeypatch):
    monkeypatch.setattr(files, "CHUNK_CELLS", 20)
    parts = list(PLAIN.encode_chunks({"x": ["1", "2", "3", "oops", "bad", "6"]}))
    assert [part.codes[0].all() for part in parts] == [True, False, False]
    assert caplog.messages == ["column 'x', row 3: 'oops' is not a number and is read as missing"]


def test_a_rare_word_leaves_a_history_numeric():
    schema = learn_schema({"x": [*(str(n / 7) for n in range(200)), "unknown"]})
    assert schema.numeric == (0,) and "'unknown'" in schema.notices[0]


@pytest.mark.parametrize(
    "layout",
    [
        "%Y-%m-%d %H:%M:%S",
        "%Y-%m-%dT%H:%M:%S.000Z",
        "%Y/%m/%d %H:%M",
        "%d/%m/%Y %H:%M",
        "%m/%d/%y %I:%M %p",
        "%d.%m.%Y %H:%M",
        "%d-%b-%Y %H:%M",
        "%B %d, %Y %I:%M:%S %p",
        "%a, %d %b %Y %H:%M:%S GMT",
        "%d/%b/%Y:%H:%M:%S +0000",
        "%Y%m%dT%H%M%S",
        "%Y-%b-%d %H:%M",
        "%Y年%m月%d日 %H:%M",
        "%a %b %d %H:%M:%S UTC %Y",
        "%b %d, %Y @ %H:%M:%S.000",
        "%Y-%m-%d %H:%M:%S EST",
        "%Y-%m-%d %H:%M:%S +0000 UTC",
        "%Y-%m-%dT%H:%M:%S+00:00[Europe/London]",
    ],
)
def test_dates(layout):
    table = {"t": [moment.strftime(layout) for moment in MOMENTS], "x": ["a", "b"] * 20}
    assert reading(table) == reading(table | {"t": MOMENTS})
    assert reading(table)["times"] == microseconds(MOMENTS)


def test_a_clock_is_not_taken_for_a_missing_year():
    cells = ["Mar 1 2024 10:00", "Mar 2 2024 10:00", "Mar 3 10:15:30"]
    assert parse_times({"t": cells}, "t")[2] == NO_TIME


def test_zones_are_moved_to_utc():
    expected = microseconds([datetime(2024, 6, 1, 10)] * 2)
    aware = pl.Series([datetime(2024, 6, 1, 12)] * 2).dt.replace_time_zone("Europe/Paris")
    for cells in (
        aware,
        ["2024-06-01T12:00:00+02:00", "2024-06-01T04:30:00-05:30"],
        ["2024-06-01 12:00 +0200", "2024-06-01 10:00"],
    ):
        assert parse_times({"t": cells}, "T").tolist() == expected


@pytest.mark.parametrize("cell", [1709251200, 1709251200000, 20240301, 45352, "20240301"])
def test_times_written_as_numbers(cell):
    assert parse_times({"t": [cell]}, "t").tolist() == microseconds([datetime(2024, 3, 1)])


def test_a_count_orders_the_records_and_has_no_calendar():
    schema = learn_schema({"step": [1, 2, 3], "x": list("aab")}, Options(time="step"))
    assert schema.modelled == 1
    assert schema.encode({"step": [45352], "x": ["a"]}).times.tolist() == [45352 * 10**6]


def test_ambiguous_dates_need_the_option():
    table = {"t": ["03/04/2024", "04/04/2024"], "x": ["a", "b"]}
    with pytest.raises(InputError, match=r"'t'.*'03/04/2024'.*day_first"):
        learn_schema(table)
    for day_first, first in ((True, datetime(2024, 4, 3)), (False, datetime(2024, 3, 4))):
        times = reading(table, options=Options(day_first=day_first))["times"]
        assert times[:1] == microseconds([first])


def test_the_historys_order_governs_unless_a_batch_proves_its_own(monkeypatch):
    schema = learn_schema({"t": ["13/04/2024", "14/04/2024"], "x": ["a", "b"]})

    def last(*cells):
        parts = schema.encode_chunks({"t": cells, "x": ["a"] * len(cells)})
        return list(parts)[-1].times[-1:].tolist()

    assert last("03/05/2024") == microseconds([datetime(2024, 5, 3)])
    monkeypatch.setattr(files, "CHUNK_CELLS", 10)
    assert last("05/13/2024", "03/05/2024") == microseconds([datetime(2024, 3, 5)])
    with pytest.raises(InputError, match="another order"):
        last("03/05/2024", "05/13/2024")


def test_the_calendar_is_context_and_a_bad_time_is_missing(caplog):
    schema = learn_schema({"t": MOMENTS, "Hour": ["a", "b"] * 20})
    assert [c.name for c in schema.columns if c.derived] == ["weekday", "hour of t"]
    records = schema.encode({"t": ["2024-03-02 17:10", "2024-02-30", None], "hour": list("aaa")})
    assert values(records, 1) == ["Saturday", "missing", "missing"]
    assert records.value(2, 0) == "17" and records.times[1] == NO_TIME
    assert "column 't', row 1: '2024-02-30' is not a time" in caplog.text
    assert schema.encode({"Hour": ["a"]}).times is None


def test_of_several_time_columns_the_others_are_named():
    schema = learn_schema({"start": MOMENTS, "end": MOMENTS, "x": ["a", "b"] * 20})
    assert schema.time == "start" and "'end'; name one as `time`" in schema.notices[1]


def test_flags_may_be_written_as_digits_or_as_words():
    schema = learn_schema({"a": [True, False] * 9, "b": [1, 0] * 9, "c": ["true", "maybe"] * 9})
    records = schema.encode({"a": [1, 0], "b": ["TRUE", "false"], "c": ["1", "true"]})
    assert [records.value(column, 0) for column in range(3)] == ["true", "1", "1"]
    assert [len(unseen) for unseen in records.unseen] == [0, 0, 1]
