import numpy as np
import polars as pl
import pytest

from oddsift.runtime.messages import InputError
from oddsift.tables import Options, Role, bin_edges, learn_schema
from oddsift.tables.bins import bin_codes
from tests.tables.samples import orders

ROWS = 3000
RANDOM = np.random.default_rng(0)


def uneven(values):
    weights = RANDOM.lognormal(0, 1.3, len(values))
    return RANDOM.choice(values, ROWS, p=weights / weights.sum())


CASES = [
    ("x", RANDOM.integers(0, 2, ROWS), Role.CATEGORY),
    ("x", RANDOM.choice([0.5, 1.5], ROWS), Role.CATEGORY),
    ("dstPort", RANDOM.integers(1, 500, ROWS), Role.CATEGORY),
    ("Zip Code", RANDOM.integers(10000, 10200, ROWS), Role.CATEGORY),
    ("user_id", RANDOM.integers(1, 500, ROWS), Role.CATEGORY),
    ("x", RANDOM.choice([200, 200, 200, 301, 404, 500], ROWS), Role.CATEGORY),
    ("x", RANDOM.choice([22, 80, 443, 5432], ROWS), Role.CATEGORY),
    ("x", RANDOM.choice(RANDOM.integers(10000, 99999, 80), ROWS), Role.CATEGORY),
    ("x", uneven(np.arange(1, 90)), Role.CATEGORY),
    ("x", RANDOM.choice(["007", "7", "12"], ROWS), Role.CATEGORY),
    ("x", RANDOM.choice(["1.2.10", "1.3.11", "2.0.12"], ROWS), Role.CATEGORY),
    ("x", [f"192.168.100.{n}" for n in RANDOM.integers(100, 200, ROWS)], Role.CATEGORY),
    ("x", RANDOM.choice(["1", "2", "3", "more"], ROWS), Role.CATEGORY),
    ("diagnosis_code", RANDOM.choice([250.01, 401.9, 272.4], ROWS), Role.CATEGORY),
    ("x", RANDOM.choice(["20-45-67", "40-11-99", "30-96-26"], ROWS), Role.CATEGORY),
    ("x", 10**18 + np.arange(ROWS), Role.ID),
    ("x", ["007", *map(str, RANDOM.integers(0, 999, ROWS - 1))], Role.NUMBER),
    ("x", uneven(np.arange(6, 200, 6)), Role.NUMBER),
    ("x", RANDOM.poisson(4, ROWS), Role.NUMBER),
    ("x", RANDOM.integers(18, 90, ROWS), Role.NUMBER),
    ("x", RANDOM.integers(0, 24, ROWS), Role.NUMBER),
    ("x", RANDOM.integers(1990, 2025, ROWS), Role.NUMBER),
    ("x", RANDOM.lognormal(12, 2, ROWS).astype(int), Role.NUMBER),
    ("x", RANDOM.normal(50_000, 8000, ROWS).astype(int), Role.NUMBER),
    ("x", uneven(np.arange(100, 5000, 100)), Role.NUMBER),
    ("bytes_per_port", uneven(np.arange(1, 90)), Role.NUMBER),
    ("number_of_items", RANDOM.integers(1, 50, ROWS), Role.NUMBER),
    ("amount", np.arange(ROWS), Role.NUMBER),
    ("x", RANDOM.random(ROWS), Role.NUMBER),
    ("x", np.arange(ROWS), Role.ID),
    ("x", RANDOM.choice(20 * ROWS, ROWS, replace=False), Role.ID),
    ("x", RANDOM.integers(10**18, 2 * 10**18, ROWS), Role.ID),
    ("x", [f"{n:x}" for n in RANDOM.integers(0, 2**60, ROWS)], Role.ID),
    ("x", [f"the pump at site {n} failed" for n in range(ROWS)], Role.TEXT),
    ("created_at", RANDOM.integers(1_700_000_000, 1_710_000_000, ROWS), Role.TIME),
    ("ts", RANDOM.uniform(1.7e9, 1.71e9, ROWS), Role.TIME),
    ("timestamp", RANDOM.uniform(45_000, 45_100, ROWS), Role.TIME),
    ("time", 20240301100000 + 100 * RANDOM.integers(0, 60, ROWS), Role.TIME),
    ("time", RANDOM.uniform(0, 50_000, ROWS), Role.NUMBER),
    ("x", [5] * ROWS, Role.CONSTANT),
    ("x", [None] * ROWS, Role.EMPTY),
]


@pytest.mark.parametrize(("name", "cells", "role"), CASES, ids=range(len(CASES)))
def test_a_role_is_the_same_for_typed_cells_and_text(name, cells, role):
    typed = pl.DataFrame({name: cells, "other": ["a", "b"] * (ROWS // 2)})
    for table in (typed, typed.cast(pl.String), typed.reverse()):
        schema = learn_schema(table)
        [column] = [c for c in (*schema.columns, *schema.set_aside) if c.name == name]
        assert column.role is role and column.why


def test_the_order_of_columns_and_the_notices(caplog):
    schema = learn_schema(orders(), Options(context="CITY "))
    names = ["city", "zip", "amount", "quantity", "paid", "note", "weekday", "hour", "order"]
    assert [column.name for column in schema.columns] == names
    assert (schema.modelled, schema.numeric, schema.time, schema.id) == (8, (2, 3), "when", "order")
    assert [column.name for column in schema.columns if column.context] == ["city", *names[6:8]]
    assert list(schema.notices) == caplog.messages and "'when' is taken as the time" in caplog.text


def test_options_change_roles():
    options = Options(id="order", ignore=["note"], categorical=["quantity"], numeric=["zip"])
    schema = learn_schema(orders(), options)
    roles = {column.name: column.role for column in schema.columns}
    assert (roles["quantity"], roles["zip"]) == (Role.CATEGORY, Role.NUMBER)
    assert [column.name for column in schema.set_aside] == ["order", "when", "note"]
    assert schema.encode(orders()).ids[0] == "A0000"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": "nope"}, "`time` names the column 'nope'"),
        ({"context": ["nope"]}, "`context` names the column 'nope'"),
        ({"time": "city"}, "'city' does not hold dates"),
        ({"numeric": ["city"]}, "'city' is named as numeric"),
        ({"ignore": ["zip"], "context": ["zip"]}, "cannot be both"),
        ({"ignore": orders().columns}, "no column is left"),
        ({"decimal": ";"}, "decimal must be"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        learn_schema(orders(), Options(**options))


def test_no_rows():
    with pytest.raises(InputError, match="no rows"):
        learn_schema(orders()[:0])


def test_bins_have_equal_counts_and_a_heavy_value_has_its_own():
    generator = np.random.default_rng(0)
    smooth = generator.normal(size=10_000)
    assert np.bincount(np.searchsorted(bin_edges(smooth), smooth, "right")).tolist() == [1000] * 10
    spiked = np.r_[smooth, np.zeros(5000)]
    bins = np.searchsorted(bin_edges(spiked), spiked, "right")
    assert np.sum(bins == bins[-1]) == 5000 and np.bincount(bins).min() > 0
    assert bin_edges(np.array([3.0, 1, np.nan, 2, 2])).tolist() == [2, 3]


def test_bin_codes_equal_a_binary_search():
    numbers = np.random.default_rng(0).integers(0, 50, 70_000).astype(float)
    numbers[::7] = np.nan
    edges, codes = bin_edges(numbers), np.empty(len(numbers), np.int32)
    bin_codes(numbers, edges, codes)
    expected = np.where(np.isnan(numbers), 0, 1 + np.searchsorted(edges, numbers, "right"))
    assert np.array_equal(codes, expected)


@pytest.mark.parametrize("name", ["date", "treatment_dat"])
def test_an_unknown_column_gets_a_suggestion(name):
    with pytest.raises(InputError, match="did you mean 'treatment_date'"):
        learn_schema({"treatment_date": ["2024-01-01"], "x": [1]}, Options(time=name))
