import pickle

import numpy as np
import polars as pl
import pytest
from pytest import approx

from oddsift.detectors import INDEPENDENCE, UNIFORM, Frequentist, KOrdered, Projected
from oddsift.ranking.paper import DETECTOR_NAMES, FittedDetector, fit_detector
from oddsift.ranking.paper.projection import History, Projection
from oddsift.runtime.messages import InputError
from oddsift.tables import learn_schema
from tests.ranking.paper import naive
from tests.ranking.paper.naive import EXAMPLE_HISTORY, EXAMPLE_RECORDS

BOTH = ["user", "command"]
STRANGER = pl.DataFrame({"user": ["ann"], "command": ["edit"]})


def fears_execute(values, counts):
    return np.where(values["command"] == "execute", 4, 1)


@pytest.mark.parametrize(
    ("surrogate", "ratios"), [(UNIFORM, [6.25, 12.5]), (INDEPENDENCE, [1.41, 0.18])]
)
def test_example_6_1(surrogate, ratios):
    scores = naive.scores(Projected(BOTH, surrogate), EXAMPLE_HISTORY, EXAMPLE_RECORDS[:2])
    assert np.exp(scores) == approx(ratios)


@pytest.mark.parametrize("surrogate", [UNIFORM, INDEPENDENCE])
def test_ratios_and_zero_counts_follow_the_paper(surrogate):
    rng, part = np.random.default_rng(0), Projected(["c", "a", "b"], surrogate)
    history, table = naive.random_table(rng, 80), naive.random_table(rng, 400, values=5)
    expected = np.array(naive.ratios(part, history, table))
    scores, finite = naive.scores(part, history, table), np.isfinite(expected)
    assert np.exp(scores[finite]) == approx(expected[finite])
    assert np.isfinite(scores).all()
    assert scores[~finite].min() == scores[~finite].max() > scores[finite].max()


def test_own_scores_use_the_count_of_the_other_records():
    part, history = Projected(["a", "b"]), naive.random_table(np.random.default_rng(1), 90, 3)
    normal = naive.normal_of(history)
    scores = fit_detector(part, normal).scores(normal.schema.encode(history), own=True)
    for row in range(len(history)):
        rest = pl.concat([history[:row], history[row + 1 :]])
        (ratio,) = naive.ratios(part, rest, history[row])
        assert np.exp(scores[row]) == approx(min(ratio * 90 / 89, 2 * 90))


@pytest.mark.parametrize("values", [3, 12])
@pytest.mark.parametrize("detector", [*DETECTOR_NAMES, Projected(["a", "b"], INDEPENDENCE)])
def test_own_scores_give_valid_pvalues(detector, values):
    table = naive.random_table(np.random.default_rng(0), 12_000, values).with_columns(b="a")
    normal = naive.normal_of(table[:4000])
    fitted = fit_detector(detector, normal)
    reference = np.sort(fitted.scores(normal.reference, own=True))
    below = np.searchsorted(reference, fitted.scores(normal.schema.encode(table[4000:])))
    pvalues = 1 - below / (len(reference) + 1)
    for level in (0.01, 0.05, 0.2):
        assert (pvalues <= level).mean() < level + 3 * np.sqrt(level / len(reference))


def test_the_ratio_keeps_its_order_on_a_thousand_columns():
    kinds = naive.random_table(np.random.default_rng(0), 6, 6, [f"c{i}" for i in range(1000)])
    kinds = kinds.fill_null("v0")
    history = kinds[np.repeat(range(5), [50, 20, 9, 2, 1])]
    records = learn_schema(history).encode(pl.concat([kinds, history]))
    counted = History(records.take(np.arange(6, len(records))))
    scores = FittedDetector((Projection(counted, tuple(range(1000)), UNIFORM),)).scores(records)[:6]
    assert np.isfinite(scores).all()
    assert (np.diff(scores) > 0).all()


def test_a_rare_or_new_context_is_no_finding():
    table = pl.concat([EXAMPLE_RECORDS, STRANGER])
    scores = naive.scores(Projected(BOTH), EXAMPLE_HISTORY, table, context=["user"])
    assert np.exp(scores) == approx([0.5 * 94 / 4, 0.5 * 6 / 2, 0.5 * 94 / 90, 0.5 * 6 / 4, 1])


def test_a_users_surrogate_gives_its_own_ratios():
    part, table = Projected(BOTH, fears_execute), pl.concat([EXAMPLE_RECORDS, STRANGER])
    scores = naive.scores(part, EXAMPLE_HISTORY, table)
    assert np.exp(scores[:4]) == approx([0.4 / 0.04, 0.4 / 0.02, 0.1 / 0.9, 0.1 / 0.04])
    assert scores.argmax() == 4
    given_user = naive.scores(part, EXAMPLE_HISTORY, EXAMPLE_RECORDS[:2], context=["user"])
    assert np.exp(given_user) == approx([0.8 * 94 / 4, 0.8 * 6 / 2])


def test_a_users_surrogate_sees_counts_and_numbers_and_may_rule_records_out():
    history = pl.DataFrame({"amount": np.arange(200) / 2})
    part = Projected("amount", lambda values, counts: counts * (values["amount"] > 45).to_numpy())
    low, high = naive.scores(part, history, history[[0, 199]])
    assert np.isfinite(low) and low < -100
    assert np.exp(high) == approx(2, rel=0.02)


@pytest.mark.parametrize(
    "detector",
    [*DETECTOR_NAMES, KOrdered([Projected("a", lambda _, n: n**2), Frequentist()], [[1], None])],
)
def test_a_score_depends_on_the_saved_model_and_the_record_alone(detector):
    rng = np.random.default_rng(2)
    normal, table = naive.normal_of(naive.random_table(rng, 500)), naive.random_table(rng, 40, 6)
    fitted, records = fit_detector(detector, normal), normal.schema.encode(table)
    scores = fitted.scores(records).tolist()
    assert len(set(scores)) > 2
    assert scores == [fitted.scores(normal.schema.encode(table[row]))[0] for row in range(40)]
    for copy in (
        FittedDetector.from_state(fitted.to_state(), normal),
        pickle.loads(pickle.dumps(fitted)),
    ):
        assert copy.scores(records).tolist() == scores
        assert copy.reasons(records) == fitted.reasons(records)
    nothing = records.take(np.arange(0))
    assert (fitted.scores(nothing).tolist(), fitted.reasons(nothing)) == ([], [])


@pytest.mark.parametrize("name", DETECTOR_NAMES)
def test_a_change_in_a_constant_history_ranks_first(name):
    same, changed = naive.scores(name, EXAMPLE_RECORDS[[0] * 30], EXAMPLE_RECORDS[:2])
    assert changed > same


def test_reasons_give_the_numbers_of_the_score():
    assert naive.reasons(Projected(BOTH, INDEPENDENCE), EXAMPLE_HISTORY, EXAMPLE_RECORDS[:2]) == [
        "user = fred and command = execute: 4 of 100 records, 1.4 times rarer than if independent",
        "user = sue and command = execute: 2 of 100 records, "
        "5.6 times more common than if independent",
    ]
    assert naive.reasons("frequentist", EXAMPLE_HISTORY, STRANGER) == [
        "user = ann and command = edit: 0 of 100 records, never seen"
    ]
    assert naive.reasons(
        Projected(BOTH), EXAMPLE_HISTORY, EXAMPLE_RECORDS[1], context=["user"]
    ) == [
        "command = execute, given user = sue: 2 of 6 records, "
        "1.5 times rarer than if all were equally likely"
    ]


def test_a_long_reason_names_the_rarest_values():
    history = naive.random_table(np.random.default_rng(0), 200, columns="abcdefgh")
    (reason,) = naive.reasons("frequentist", history, history[0].with_columns(g=pl.lit("new")))
    assert reason.startswith("g = new and ")
    assert reason.endswith(" and 5 more columns: 0 of 200 records, never seen")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: "forest", "one of frequentist, projected, k-ordered"),
        (lambda: Projected(["comand"]), "did you mean 'command'"),
        (lambda: Projected(["user"]), "not context"),
        (lambda: Projected([]), "one or more column names"),
        (lambda: Projected(3), "must be a list"),
        (lambda: Projected(BOTH, "flat"), "UNIFORM, INDEPENDENCE or a function"),
        (lambda: Projected(surrogate=fears_execute), "needs its columns"),
        (lambda: Projected(BOTH, lambda *_: [1]), "each of its 4 rows"),
        (lambda: Projected(BOTH, lambda _, counts: -counts), "not negative"),
        (lambda: Projected(BOTH, lambda _, counts: counts * np.nan), "finite"),
        (lambda: Projected(BOTH, lambda values, _: values["user"]), "must return numbers"),
        (lambda: KOrdered(["user"]), "Frequentist or a Projected"),
        (lambda: KOrdered([Frequentist()], [1, 2]), "each of the 1 parts"),
        (lambda: KOrdered([Frequentist()], [[2, 1]]), "rising ratios"),
        (lambda: KOrdered([Frequentist()], [[0]]), "above 0"),
    ],
)
def test_a_bad_detector_is_named(make, message):
    with pytest.raises(InputError, match=message):
        fit_detector(make(), naive.normal_of(EXAMPLE_HISTORY, context=["user"]))


def test_a_users_surrogate_on_too_many_combinations_is_refused():
    history = naive.random_table(np.random.default_rng(0), 300, columns="abcdefghijkl")
    with pytest.raises(InputError, match="at most 1,000,000 combinations"):
        fit_detector(Frequentist(fears_execute), naive.normal_of(history))
