import pickle

import numpy as np
import polars as pl
import pytest

from oddsift.ranking.record import RecordDetector
from tests.ranking.worlds import encoded, fitted, sessions, words


@pytest.fixture(scope="module")
def detector():
    return fitted(sessions(3000, 0))


def test_views_match_their_formulas():
    detector = fitted(sessions(2000, 0).drop("seconds", "sent"))
    records = encoded(detector, sessions(200, 1).with_columns(pl.col("command").reverse()))
    marginal, dependence = detector.normal.cells(records)
    excess = np.maximum(-marginal - dependence - detector.blend.usual[:, None], 0)
    nothing = np.zeros(len(records))
    raw = [
        -marginal.sum(axis=0),
        nothing,
        np.linalg.norm(excess, axis=0),
        np.linalg.norm(np.minimum(dependence, 0), axis=0),
        nothing,
    ]
    views = (raw - detector.blend.centres[:, None]) / detector.blend.spreads[:, None]
    expected = np.vstack([detector.blend.view_weights @ views, views])
    np.testing.assert_allclose(detector.judge(records), expected, atol=1e-4)


def test_a_score_is_the_same_singly_shuffled_and_on_any_threads(detector, monkeypatch):
    records = encoded(detector, sessions(12_000, 1))
    monkeypatch.setenv("ODDSIFT_THREADS", "3")
    scores = detector.scores(records)
    monkeypatch.setenv("ODDSIFT_THREADS", "1")
    order = np.random.default_rng(0).permutation(len(records))
    assert np.array_equal(detector.scores(records.take(order)), scores[order])
    for row in range(20):
        codes, numbers = records.codes[:, [row]].copy(), records.numbers[:, [row]].copy()
        assert detector.score_one(codes, numbers) == scores[row]


@pytest.mark.parametrize(
    ("change", "blamed"),
    [
        ({"site": "new"}, {"site"}),
        ({"user": "u0", "command": "c3"}, {"user", "command"}),
        ({"seconds": 35.0, "sent": 130.0}, {"seconds", "sent"}),
        ({"sent": float("inf")}, {"sent"}),
    ],
)
def test_each_kind_of_oddity_is_found_and_blamed_on_its_column(detector, change, blamed):
    table = sessions(20, 2).with_columns(**{name: pl.lit(v) for name, v in change.items()})
    records = encoded(detector, table)
    scores, parts = detector.scores(records), detector.contributions(records)
    assert detector.calibration.pvalues(scores).max() < 0.01
    assert {detector.normal.schema.columns[c].name for c in parts.argmax(axis=0)} <= blamed
    np.testing.assert_allclose(parts.sum(axis=0), scores, rtol=1e-4)


def few_distinct_rows(rows, seed):
    rng = np.random.default_rng(seed)
    kind = rng.choice(3, rows, p=[0.7, 0.25, 0.05])
    echo = np.where(rng.random(rows) < 0.9, kind, rng.integers(3, size=rows))
    return pl.DataFrame({"kind": words("k", kind), "echo": words("e", echo)})


def long_tails(rows, seed):
    rng = np.random.default_rng(seed)
    return pl.DataFrame({"word": words("w", rng.zipf(1.5, rows)), "count": rng.poisson(2, rows)})


@pytest.mark.parametrize(
    ("draw", "least"), [(sessions, 0.04), (long_tails, 0.04), (few_distinct_rows, 0.02)]
)
def test_pvalues_are_calibrated(draw, least):
    shares = []
    for seed in range(20):
        detector = fitted(draw(600, seed))
        scores = detector.scores(encoded(detector, draw(1000, 100 + seed)))
        shares.append(np.mean(detector.calibration.pvalues(scores) <= 0.05))
    assert least < np.mean(shares) < 0.056


def test_context_is_never_blamed_and_excuses_what_is_usual_for_it():
    def with_admin(table):
        admin = pl.int_range(pl.len()) % 100 == 0
        return table.with_columns(
            user=pl.when(admin).then(pl.lit("admin")).otherwise("user"),
            command=pl.when(admin).then(pl.lit("reboot")).otherwise("command"),
        )

    detector = fitted(with_admin(sessions(5000, 0)), context=["user"])
    admins = with_admin(sessions(5000, 1)).filter(user="admin")
    by_admin, by_others = (
        encoded(detector, admins.with_columns(user=pl.lit(user))) for user in ("admin", "u1")
    )
    assert np.median(detector.calibration.pvalues(detector.scores(by_admin))) > 0.2
    assert detector.calibration.pvalues(detector.scores(by_others)).max() < 0.01
    assert not detector.contributions(by_others)[0].any()


@pytest.mark.parametrize(
    "values",
    [
        [1.5, 2.5, 4.0],
        [1e-300, 2e-300, 5e-300] * 9,
        [1e150, -1e150, 0.0, 3.0] * 9,
        [None] * 30 + [1.0, 2.0, 3.5],
        [7.0] * 30,
    ],
)
def test_scores_are_finite_on_awkward_numbers(values):
    history = pl.DataFrame({"x": values, "kind": words("k", np.arange(len(values)) % 2)})
    detector = fitted(history, numeric=["x"])
    table = pl.DataFrame({"x": [None, 0.0, float("inf"), -1e308, 1e-320], "kind": "k0"})
    records = encoded(detector, table)
    assert np.isfinite(detector.scores(records)).all()
    assert np.isfinite(detector.contributions(records)).all()


def test_state_and_pickle_keep_scores_and_pvalues(detector):
    records = encoded(detector, sessions(100, 3))
    scores = detector.scores(records)
    restored = RecordDetector.from_state(detector.to_state(), detector.normal)
    for copy in (restored, pickle.loads(pickle.dumps(detector))):
        assert np.array_equal(copy.scores(records), scores)
        assert np.array_equal(copy.calibration.reference, detector.calibration.reference)


def test_a_never_seen_value_outranks_a_pair_that_is_only_rare():
    rare = sessions(10, 2).with_columns(user=pl.lit("u0"), command=pl.lit("c3"))
    detector = fitted(pl.concat([sessions(5000, 0), rare]).select("user", "command", "site"))
    table = pl.DataFrame(
        {"user": ["u0", "u0", "new"], "command": ["c3", "new", "c0"], "site": "s0"}
    )
    scores = detector.scores(encoded(detector, table))
    assert scores[0] < scores[1:].min()


@pytest.mark.parametrize("change", [{"site": "new"}, {"sent": -0.5}, {"seconds": 1e4}])
def test_one_novel_value_puts_a_record_at_the_top(detector, change):
    ordinary = detector.scores(encoded(detector, sessions(1000, 1)))
    table = sessions(20, 2).with_columns(**{name: pl.lit(v) for name, v in change.items()})
    assert detector.scores(encoded(detector, table)).min() > np.sort(ordinary)[-3]


def test_a_new_value_is_not_raised_where_new_values_are_common():
    detector = fitted(long_tails(2000, 0))
    table = pl.DataFrame({"word": ["new"], "count": [2]})
    assert detector.calibration.pvalues(detector.scores(encoded(detector, table))) > 0.02


def test_pvalues_stay_calibrated_with_many_heavy_tails():
    shares = []
    for seed in range(10):
        table = pl.DataFrame(np.random.default_rng(seed).pareto(1, (1500, 12)))
        detector = fitted(table[:500])
        scores = detector.scores(encoded(detector, table[500:]))
        shares.append(np.mean(detector.calibration.pvalues(scores) <= 0.01))
    assert np.mean(shares) < 0.013
