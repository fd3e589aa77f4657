import numpy as np
import polars as pl
import pytest

from oddsift.evaluation.planting import KINDS
from oddsift.tables import Options, Records, learn_schema
from oddsift.tables.text import as_written
from tests import worlds


def planted(kind, seed):
    """The history, and some records before and after they were made members."""
    table = worlds.orders(1060, 0).with_columns(ticket=pl.format("T{}", pl.int_range(pl.len())))
    schema = learn_schema(table[60:], Options(context=["region"]))
    history, records = schema.encode(table[60:]), schema.encode(table[:60])
    before = as_written(records)
    members = KINDS[kind].members(records, history, np.random.default_rng(seed))
    assert as_written(records).equals(before)
    return history, before, as_written(Records.concat([members])), members


def changed(before, after):
    return [name for name in before.columns if not before[name].equals(after[name])]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("kind", "columns"),
    {
        "near copies": 4,
        "garbled columns": 3,
        "new value": 1,
        "high numbers": 1,
    }.items(),
)
def test_only_the_stated_columns_change(kind, columns, seed):
    _, before, after, members = planted(kind, seed)
    assert len(changed(before, after)) == columns
    assert not {"region", "ticket"} & set(changed(before, after))
    reread = members.schema.encode(after)
    np.testing.assert_array_equal(reread.numbers, members.numbers)
    np.testing.assert_array_equal(reread.codes[:6], members.codes[:6])


def test_near_copies_repeat_one_record():
    _, before, after, _ = planted("near copies", 0)
    columns = changed(before, after)
    assert after[columns].unique().equals(before[columns].head(1))


@pytest.mark.parametrize("seed", range(3))
def test_a_surge_is_of_distinct_real_records_that_share_two_values(seed):
    history, before, after, members = planted("surge", seed)
    assert after["ticket"].equals(before["ticket"])
    real = set(as_written(history).drop("ticket").rows())
    assert len(real.intersection(after.drop("ticket").rows())) >= 58
    assert sum(len(set(codes)) == 1 for codes in members.codes) >= 2


def test_the_new_value_is_one_and_is_new():
    history, before, after, _ = planted("new value", 0)
    (column,) = changed(before, after)
    (value,) = after[column].unique()
    assert value not in as_written(history)[column]


def test_high_numbers_are_high():
    history, _, _, members = planted("high numbers", 0)
    assert members.numbers.min() >= np.quantile(history.numbers, 0.95)


def test_a_table_allows_only_the_kinds_that_fit_its_columns():
    def allowed(table):
        records = learn_schema(table).encode(table)
        return [name for name, kind in KINDS.items() if kind.usable(records)]

    assert allowed(worlds.orders(200, 0)[["price"]]) == ["high numbers"]
    assert allowed(worlds.orders(200, 0)[["region"]]) == ["new value"]
    dated = worlds.days(70, rows=10).select(
        "date", "region", month=pl.col("date").dt.strftime("%B")
    )
    assert allowed(dated) == ["new value"]
