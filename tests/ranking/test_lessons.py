import numpy as np
import polars as pl
import pytest

from oddsift.ranking.active import ActiveLearner
from oddsift.ranking.features import Features
from oddsift.ranking.lessons import Verdicts, balance, doubted, learn_lesson, reweighted
from tests.ranking.worlds import encoded, fitted, last_on_top, ranked, sessions


@pytest.fixture(scope="module")
def detector():
    return fitted(sessions(3000, 0))


def harmless(rows, seed):
    return sessions(rows, seed).with_columns(site=pl.lit("new"))


def harmful(rows, seed):
    return sessions(rows, seed).with_columns(pl.col("sent") + 9, port=pl.lit("p1"))


def tomorrow():
    return pl.concat([sessions(1900, 1), harmless(60, 2), harmful(40, 3)])


@pytest.fixture(scope="module")
def verdicts(detector):
    records = encoded(detector, pl.concat([harmless(15, 4), harmful(15, 5)]))
    return Verdicts(records, np.arange(30) >= 15)


def test_verdicts_move_weight_to_the_columns_that_mattered(detector, verdicts):
    taught, records = reweighted(detector, verdicts), encoded(detector, tomorrow())
    weights = taught.blend.column_weights
    assert weights[2] < 0.5 and weights[4:].min() > 1.2
    assert last_on_top(taught.scores(records), 40) > 1.5 * last_on_top(detector.scores(records), 40)


@pytest.mark.parametrize("rows", [slice(None), slice(-48, None, 3)])
def test_verdicts_improve_a_later_batch_large_or_small(detector, verdicts, rows):
    table = tomorrow()[rows]
    wanted = np.sum(np.arange(2000)[rows] >= 1960)
    batch, records, scores = ranked(reweighted(detector, verdicts), table, verdicts)
    assert last_on_top(scores, wanted) > max(0.75, last_on_top(ranked(detector, table)[2], wanted))
    assert batch.parts(records, np.arange(len(table))).taught[3, -1] > 0


def test_pvalues_stay_valid_after_verdicts(detector, verdicts):
    taught = reweighted(detector, verdicts)
    batch, records, scores = ranked(taught, sessions(6000, 6), verdicts)
    for judge, found in ((batch, scores), (taught, taught.scores(records))):
        assert np.mean(judge.calibration.pvalues(found) <= 0.05) == pytest.approx(0.05, abs=0.015)


@pytest.mark.parametrize("found", [0, 1])
def test_ordinary_false_alarms_do_not_harm_a_later_list(detector, found):
    today = sessions(2000, 1)
    head = today[np.argsort(-ranked(detector, today)[2])[:20]]
    wanted = sessions(41, 2).with_columns(pl.col("sent") + 9)
    judged = encoded(detector, pl.concat([head, wanted[:found]]))
    verdicts = Verdicts(judged, np.arange(20 + found) >= 20)
    table = pl.concat([sessions(2000, 3), wanted[1:]])
    after = ranked(reweighted(detector, verdicts), table, verdicts)[2]
    assert last_on_top(after, 40) >= last_on_top(ranked(detector, table)[2], 40) > 0.7


def test_a_few_normal_verdicts_alone_lower_the_value_that_they_share(detector):
    verdicts = Verdicts(encoded(detector, harmless(8, 4)), np.zeros(8, bool))
    taught = reweighted(detector, verdicts)
    batch, records, scores = ranked(taught, tomorrow(), verdicts)
    parts = batch.parts(records, np.arange(2000)).taught
    assert parts[2, 1900:1960].max() < -1 and not parts[:, 1960:].any()
    assert last_on_top(scores, 40) > last_on_top(ranked(detector, tomorrow())[2], 40)
    clean, _, scores = ranked(taught, sessions(6000, 6), verdicts)
    assert np.mean(clean.calibration.pvalues(scores) <= 0.05) == pytest.approx(0.05, abs=0.015)


@pytest.mark.parametrize(
    ("found", "normal", "expected"),
    [(0, 1, 0), (0, 500, 0), (2, 20, 0.25), (1, 4, 1), (1, 0, 1), (4, 500, 1)],
)
def test_balance_grows_with_the_interesting_verdicts(found, normal, expected):
    assert balance(np.arange(found + normal) < found) == expected


def test_a_lesson_is_the_optimum_of_its_logistic_regression(detector, verdicts):
    rng = np.random.default_rng(0)
    features = Features.learn(np.arange(4), detector.normal.reference, verdicts.records)
    bins, evidence = features.bins(verdicts.records), rng.normal(size=(2, 30))
    before = rng.normal(size=30)
    lesson = learn_lesson(features, before, evidence, bins, verdicts.interesting)
    after = lesson.log_odds(before, evidence, bins)
    errors = (1 + verdicts.interesting) * (verdicts.interesting - 1 / (1 + np.exp(-after / 2))) / 2
    width = sum(m[row, row].mean() for m, row in zip(features.centred_likeness, bins, strict=True))
    cells = (bins + features.starts[:-1, None]).ravel()
    slopes = np.bincount(cells, np.tile(errors, len(bins)), len(lesson.effects))
    for counts, start in zip(features.counts, features.starts, strict=False):
        shares = counts.sum(axis=0) / counts.sum()
        centring, span = np.eye(len(shares)) - shares, slice(start, start + len(shares))
        expected = 1.35 / width**0.25 * centring @ centring.T @ slopes[span]
        np.testing.assert_allclose(lesson.effects[span], expected, atol=0.02)
    np.testing.assert_allclose(lesson.weights, 0.04 * evidence @ errors, atol=0.004)
    by_hand = doubted(before) + lesson.constant + lesson.weights @ evidence
    np.testing.assert_allclose(after, by_hand + lesson.parts(bins).sum(axis=0))


@pytest.fixture(scope="module")
def first_ranking(detector):
    return ranked(detector, tomorrow())


def test_the_active_learner_turns_from_harmless_oddities(first_ranking):
    batch, records, scores = first_ranking
    learner, judged = ActiveLearner(batch, records), {}
    for _ in range(40):
        row = learner.next()
        judged[row], learner.waiting[row] = row >= 1960, False
        learner.learn(judged)
    assert last_on_top(scores, 40) < 0.4
    assert len(judged) == 40 and sum(judged.values()) >= 30
    np.testing.assert_allclose(learner.detector.scores(records, np.arange(2000)), learner.scores)


def test_verdicts_can_be_replaced_forgotten_and_skipped(first_ranking):
    batch, records, scores = first_ranking
    learner = ActiveLearner(batch, records)
    first = learner.next()
    learner.learn({first: False})
    lowered = learner.scores[first]
    learner.learn({first: True})
    assert learner.scores[first] > lowered
    learner.learn({})
    assert learner.next() == first and np.array_equal(learner.scores, scores)
    learner.waiting[:] = False
    assert learner.next() is None
