import numpy as np
import polars as pl
import pytest

from oddsift import InputError
from oddsift.evaluation import holdout
from oddsift.evaluation.labels import read_labels
from oddsift.monitoring.calendar import Span
from oddsift.tables import Options
from tests import worlds


def test_a_random_batch_is_never_in_its_own_history():
    held = holdout.at_random(worlds.orders(1000, 0), Options(), 5, None, seed=0)
    for history, batch, _ in held.folds:
        assert sorted([*history, *batch]) == list(range(1000))
    assert len({tuple(fold.batch) for fold in held.folds}) == 5


def test_a_period_has_only_earlier_records_as_history():
    table = worlds.days(30, rows=80).sample(fraction=1, shuffle=True, seed=0)
    held = holdout.in_order(table, Options(time="date"), 40, None)
    assert (str(held.span), len(held.folds)) == ("1d", 30 - 14 - 1)
    for history, batch, _ in held.folds:
        (day,) = table["date"].gather(batch).unique()
        assert sorted(batch) == (table["date"] == day).arg_true().to_list()
        assert sorted(history) == (table["date"] < day).arg_true().to_list()


def test_thin_days_are_taken_by_the_week():
    held = holdout.in_order(worlds.days(160, rows=12), Options(time="date"), 40, None)
    assert str(held.span) == "1w"


def test_too_few_periods():
    table, options = worlds.days(20, rows=80), Options(time="date")
    assert holdout.in_order(table, options, 40, None) is None
    with pytest.raises(InputError, match="the table has 5"):
        holdout.in_order(table, options, 40, Span(1, "day"))


def kinds_of(labels, normal=None):
    found = read_labels(pl.DataFrame({"y": labels}), "Y", normal)
    return len(found.ordinary), {kind: len(rows) for kind, rows in found.examples.items()}


@pytest.mark.parametrize(
    ("ordinary", "other", "kind"),
    [(0, 1, "1"), (False, True, "true"), ("0.0", "1.0", "1"), (" Normal", "smurf", "smurf")],
)
def test_a_word_for_normal_counts_for_more_than_numbers(ordinary, other, kind):
    assert kinds_of([ordinary] * 4 + [other] * 9) == (4, {f"y = {kind}": 9})


def test_otherwise_the_commonest_or_the_named_label_is_normal():
    labels = ["a"] * 9 + ["b"] * 4 + ["c"] * 3
    assert kinds_of(labels) == (9, {"y = b": 4, "y = c": 3})
    assert kinds_of(labels, normal=["B", "c"]) == (7, {"y = a": 9})


def test_gaps_are_normal_only_if_nothing_else_is():
    assert kinds_of([None] * 9 + ["fraud"] * 3) == (9, {"y = fraud": 3})
    assert kinds_of([None] * 9 + ["fraud"] * 3 + ["ok"] * 5) == (5, {"y = fraud": 3})


def test_rare_labels_are_one_kind():
    labels = np.repeat(list("nabcdefg"), [50, 9, 8, 7, 6, 5, 2, 1]).tolist()
    expected = {"y = a": 9, "y = b": 8, "y = c": 7, "y = d": 6, "other labels": 8}
    assert kinds_of(labels) == (50, expected)
