import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

from oddsift.runtime.messages import InputError
from oddsift.tables import Novelty, Options, Records, Role, Schema, learn_schema
from oddsift.tables.learning import roles
from tests.tables.samples import orders, reading, values


def test_missing_and_never_seen_values_are_apart():
    schema = learn_schema({"x": [0, 1, 1]})
    records = schema.encode({"x": [1.0, 0.0, None, np.nan, -1.0, 5.0, -1.0]})
    assert records.codes.tolist() == [[1, 2, 0, 0, 3, 4, 3]]
    assert values(records)[3:] == ["missing", "-1", "5", "-1"]
    assert schema.encode({"x": ["1.0", " 0", "NA", "", "1,0"]}).codes.tolist() == [[1, 2, 0, 0, 1]]


def test_which_spellings_are_one_value(caplog):
    table = {"x": ["NA", "NA", "na ", "007", "7", "7.0", " ", "Straße", "STRASSE"]}
    assert reading(table)["codes"] == [[1, 1, 1, 4, 2, 2, 0, 3, 3]]
    assert "'NA' = 'na'" in caplog.text and len(caplog.messages) == 1
    assert learn_schema(table, Options(exact=["x"])).columns[0].arity == 9


def test_a_new_spelling_in_a_batch_is_told_once(caplog):
    schema = learn_schema({"x": ["Paris", "Rome"]})
    for _ in range(2):
        assert values(schema.encode({"x": [" PARIS", "oslo", "Oslo"]})) == ["Paris", "Oslo", "Oslo"]
    assert len(caplog.messages) == 1 and "'Paris' = ' PARIS'" in caplog.text


def test_columns_match_by_name(caplog):
    table = orders()
    schema = learn_schema(table)
    caplog.clear()
    changed = table[:, ::-1].rename(lambda name: f" {name.upper()} ").with_columns(extra=1)
    assert reading(changed, schema) == reading(changed, schema) == reading(table)
    assert sum("'extra'" in message for message in caplog.messages) == 1
    assert schema.encode(table.drop("order")).ids is None
    with pytest.raises(InputError, match="lacks the column 'city'"):
        schema.encode(table.drop("city"))


def test_a_column_empty_in_the_history_and_filled_later(caplog):
    schema = learn_schema({"x": ["a", "b"], "y": [None, None]})
    assert values(schema.encode({"x": ["a"], "y": [2.5]}), 1) == ["2.5"]
    assert "'y' was empty in the history" in caplog.text


def test_pandas_categories_are_matched_by_label():
    schema = learn_schema(pd.DataFrame({"x": pd.Categorical(list("abbccc"), list("zabc"))}))
    batch = pd.DataFrame({"x": pd.Categorical(["b", "new", None], ["unused", "new", "b"])})
    assert reading(batch, schema) == reading({"x": ["b", "new", None]}, schema)
    assert schema.columns[0].labels == ["c", "b", "a"]


def test_numbers_beyond_the_range_fall_in_the_outer_bins():
    schema = learn_schema({"size": list(range(11)) * 3})
    records = schema.encode({"size": [15, -np.inf, np.inf]})
    top = schema.columns[0].arity - 1
    assert records.codes.tolist() == [[top, 1, top]] and np.isfinite(records.numbers).all()
    assert values(records) == ["15", "-infinity", "infinity"]
    assert [records.label(0, code) for code in (1, 2, top)] == ["below 1", "1", "10 or more"]


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_a_long_table_in_pieces_is_coded_like_a_short_one(dtype, monkeypatch):
    """Only a long table is hashed, and coded on several threads."""
    monkeypatch.setenv("ODDSIFT_THREADS", "3")
    schema, short = learn_schema(orders()), orders(100, seed=1)
    cities = pl.Series([None, " zürich", "Oslo", "", *short["city"][4:]], dtype=dtype)
    short = short.with_columns(city=cities)
    found, expected = schema.encode(pl.concat([short] * 210, rechunk=False)), schema.encode(short)
    assert np.array_equal(found.codes, np.tile(expected.codes, 210))
    assert np.array_equal(found.numbers, np.tile(expected.numbers, 210))


def test_a_hundred_thousand_values_that_repeat():
    cells = [f"v{n}" for n in range(100_000)] * 2
    schema = learn_schema({"x": cells})
    assert (schema.columns[0].role, schema.columns[0].arity) == (Role.CATEGORY, 100_001)
    assert (
        schema.columns[0].values.gather(schema.encode({"x": cells}).codes[0] - 1).to_list() == cells
    )


def test_an_id_is_exact_bounded_and_shows_a_repeat(monkeypatch):
    monkeypatch.setattr(roles, "KEPT_IDS", 10)
    schema = learn_schema(orders())
    batch = orders().with_columns(order=pl.Series(["x"] * 40 + ["X", " x"] * 10))
    records = schema.encode(batch)
    assert schema.columns[-1].arity == 11
    assert np.bincount(records.codes[-1])[11:].tolist() == [40, 10, 10]
    assert Novelty.of(records).taken_into(schema).columns[-1].arity == 11
    assert len(schema.encode(batch, modelled_only=True).codes) == schema.modelled


def test_concat_gives_equal_values_equal_codes_and_drops_unused_labels():
    schema = learn_schema({"x": ["a", "b"]})
    first = schema.encode({"x": ["p", "q", "gone", "a"]}).take(np.array([True, True, False, True]))
    joined = Records.concat([first, schema.encode({"x": ["Q", "r", None]})])
    assert [value.lower() for value in values(joined)] == ["p", "q", "a", "q", "r", "missing"]
    assert joined.codes[0, 1] == joined.codes[0, 3] and len(joined.unseen[0]) == 3


def test_extension_keeps_the_meaning_of_codes():
    schema = learn_schema({"x": ["a", "a", "a"], "size": [1, 2, 3]})
    older = schema.encode({"x": ["r", "q", "a"], "size": [1, 2, 3]})
    batch = {"x": ["q", "p", "q"], "size": [9, None, 2]}
    records = schema.encode(batch)
    wider = Novelty.of(records).taken_into(schema)
    assert np.array_equal(wider.encode(batch).codes, records.codes)
    assert (wider.columns[0].role, wider.columns[1].high) == (Role.CATEGORY, 9)
    assert [column.why for column in wider.columns] == ["3 values", "whole numbers from 1 to 9"]
    assert older.under(wider).codes[0].tolist() == [4, 2, 1]
    assert values(Records.concat([older, wider.encode(batch)])) == [*"rqaqpq"]


def test_state_and_pickle_round_trips():
    schema, batch = learn_schema(orders(), Options(context=["zip"])), orders(90, seed=1)
    records = schema.encode(batch)
    for copy in (Schema.from_state(schema.to_state()), pickle.loads(pickle.dumps(schema))):
        assert reading(batch, copy) == reading(batch, schema) and copy.options == schema.options
    json.dumps(schema.to_state(), default=lambda array: len(array))  # scalars are plain ones
    restored = Records.from_state(records.to_state(), schema)
    assert restored.codes.dtype == np.int32 and restored.codes.flags.c_contiguous
    assert all(values(restored, i) == values(records, i) for i in range(len(schema.columns)))
    with pytest.raises(ValueError, match="outside"):
        Records.from_state(records.to_state() | {"codes": records.codes + 1000}, schema)


@pytest.mark.parametrize("as_text", [False, True])
def test_one_record_is_encoded_as_a_table_of_one_row(as_text):
    schema = learn_schema(orders())
    batch = orders(25, seed=1).cast(pl.String) if as_text else orders(25, seed=1)
    rows = batch.to_dicts()
    odd = [{"city": " zürich"}, {"city": "new"}, {"paid": 1}, {"zip": 10001.0}, {"when": None}]
    odd += [{"amount": cell} for cell in (None, "", "1,5", "oops", np.inf, np.nan, True)]
    odd += [{"when": "2024-03-03T23:30:00-05:00"}, {"when": "4 March 2024"}]
    for record in 2 * [*rows, *(rows[0] | change for change in odd)]:
        codes, numbers = schema.encode_one(record)
        expected = schema.encode([record], modelled_only=True)
        assert codes.dtype == np.int32 and np.array_equal(codes, expected.codes)
        np.testing.assert_equal(numbers, expected.numbers)
    with pytest.raises(InputError, match="lacks"):
        schema.encode_one({"city": "NA"})


def test_a_batch_with_no_rows():
    assert learn_schema(orders()).encode(orders()[:0]).codes.shape == (9, 0)
