import re

import numpy as np
import pandas as pd
import polars as pl
import pytest

import oddsift
from oddsift.lists.reasons.sentences import ORDINARY
from tests.lists.samples import log, with_cells


@pytest.fixture(params=["fitted", "loaded"])
def fit(request, tmp_path):
    def fitted(history, **settings):
        model = oddsift.fit(history, **settings)
        if request.param == "fitted":
            return model
        model.save(tmp_path / "model")
        return oddsift.load(tmp_path / "model")

    return fitted


def reasons(model, table):
    ranked = model.rank(table).sort("row")
    assert ranked["score"].is_finite().all()
    return ranked["reason"].to_list()


def one(**cells):
    usual = {"ticket": "t", "user": "fred", "command": "edit", "site": "north", "bytes": 150.0}
    return [usual | cells]


def test_a_rare_pair_is_told_with_the_historys_counts(history):
    model = oddsift.fit(history, id="ticket", context=["user"])
    commands = history.filter(user="fred")["command"]
    assert reasons(model, one(command="execute")) == [
        f"command = execute is rare when user = fred: {(commands == 'execute').sum()} of "
        f"{len(commands):,}; usually edit ({(commands == 'edit').mean():.0%})"
    ]


def test_a_far_number_is_told_with_the_historys_counts(model, history):
    as_high = (history["bytes"] >= 600).sum()
    told = reasons(model, one(bytes=600.0))[0]
    assert told.startswith(f"bytes = 600 is very high: {as_high} of 5,000 are as high; usually ")


def test_a_number_is_judged_in_its_context(history):
    scaled = pl.when(user="fred").then(pl.col("bytes") * 100).otherwise("bytes").alias("bytes")
    model = oddsift.fit(history.with_columns(scaled), id="ticket", context=["user"])
    assert re.match(r"bytes = 150 is low when user = fred: 0 of ", reasons(model, one())[0])


def test_an_ordinary_record_is_called_so(model):
    assert reasons(model, one()) == [ORDINARY]
    assert 0.8 < np.mean(np.array(reasons(model, log(2_000, 3))) == ORDINARY) < 0.95


def test_two_causes_are_both_told(model):
    told = reasons(model, one(site="moon", bytes=1e5))[0]
    assert "site = moon was never seen" in told and "above anything seen" in told


def test_a_surge_of_ordinary_records_is_told_with_true_counts(model, history):
    kind = {"user": "ann", "command": "copy", "site": "west"}
    table = with_cells(log(2_000, 4), range(300), **kind)
    told = reasons(model, table)[0]
    counts = r"surge where (.*): (\d+) in 2,000 records, against ([\d.]+) expected"
    named, now, expected = re.search(counts, told).groups()
    conditions = dict(condition.split(" = ") for condition in named.split(" and "))
    assert conditions.items() <= kind.items()
    assert int(now) == len(table.filter(**conditions))
    assert float(expected) == pytest.approx(0.4 * len(history.filter(**conditions)), abs=0.5)


def test_a_new_user_is_said_to_have_no_habits(history):
    model = oddsift.fit(history, id="ticket", context=["user"])
    (told,) = reasons(model, one(user="zed", site="moon"))
    assert told.startswith("user = zed is new") and "site = moon was never seen" in told


def test_a_new_code_among_flags_was_never_seen(fit):
    flags = np.random.default_rng(0).integers(0, 2, (200, 3))
    model = fit(pl.DataFrame(flags, schema=["a", "b", "c"]))
    assert "a = -1 was never seen" in reasons(model, [{"a": -1, "b": 0, "c": 1}])[0]


def test_every_kind_of_gap_is_one_missing_state(fit, history):
    model = fit(history, id="ticket")
    table = pd.DataFrame(one() * 5)
    table["site"] = pd.Series([None, np.nan, pd.NA, "", "moon"], dtype=object)
    *gaps, new = reasons(model, table)
    assert model.score(table)["score"][:4].n_unique() == 1
    assert all("site is missing" in told and "never seen" not in told for told in gaps)
    assert "never seen" in new and "missing" not in new


def test_a_history_of_identical_rows(fit):
    model = fit(pl.DataFrame({"kind": ["a"] * 50, "size": [3] * 50}))
    ranked = model.rank(pl.DataFrame({"kind": ["a", "b"], "size": [3, 3]}))
    assert ranked["row"].to_list() == [1, 0]
    assert "never seen" in ranked["reason"][0]
    assert ranked.row(1)[2:] == (1.0, 1.0, ORDINARY)


@pytest.mark.parametrize(
    ("value", "words"),
    [
        (15, "x = 15 is above anything seen (0 to 10)"),
        (-2.5, "x = -2.5 is below anything seen (0 to 10)"),
        (np.inf, "x = infinity is above anything seen (0 to 10)"),
    ],
)
def test_a_number_beyond_the_range(fit, value, words):
    assert reasons(fit(pl.DataFrame({"x": np.linspace(0, 10, 300)})), [{"x": value}]) == [words]


def test_whole_numbers_beyond_the_range(fit):
    model = fit(pl.DataFrame({"x": np.arange(330) % 11}))
    assert "above anything seen" in reasons(model, [{"x": 15}])[0]


def test_a_column_that_was_empty_is_mentioned(fit, history, batch, caplog):
    model = fit(history.with_columns(note=pl.lit(None, pl.String)), id="ticket")
    model.rank(batch.with_columns(note=pl.lit("x")))
    assert "'note' was empty in the history" in caplog.text


def test_the_form_of_a_batch_does_not_change_its_scores(fit, history, batch):
    model = fit(history, id="ticket")
    scores = model.score(batch[:3])["score"]
    categories = batch[:3].to_pandas().astype({"user": "category", "site": "category"})
    copies = pl.concat([batch[:3]] * 50)
    for table in batch[batch.columns[::-1]], batch.with_columns(extra=1), categories, copies:
        model.rank(table)
        assert model.score(table)["score"][:3].equals(scores)


def test_explain_adds_up_to_the_score(model, batch, history):
    detail = model.explain(batch, [8, 7, 8])
    assert detail["row"].to_list() == [8] * 4 + [7] * 4 + [8] * 4
    totals = detail["contribution"].to_numpy().reshape(3, 4).sum(axis=1)
    assert np.allclose(totals, model.score(batch)["score"].gather([8, 7, 8]))
    assert detail["column", "value", "count"].row(0) == ("bytes", "1000000", 0)
    assert detail["column", "value", "count"].row(4) == ("command", "format", 0)
    site = detail.filter(column="site").row(0, named=True)
    assert (site["count"], site["out_of"]) == ((history["site"] == site["value"]).sum(), 5_000)
    assert site["usual"].startswith("north (")


@pytest.mark.parametrize("rows", [[1_000], [-1], [1.5], "7", None, [2**70]])
def test_explain_refuses_rows_that_do_not_exist(model, batch, rows):
    with pytest.raises(oddsift.InputError, match="row"):
        model.explain(batch, rows)
