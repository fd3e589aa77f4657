import numpy as np
import polars as pl
import pytest

from oddsift.normal import Normal
from oddsift.ranking.features import Features
from oddsift.ranking.forest import PAIRS, forest_evidence, grow_forest
from oddsift.ranking.matching import matching_rows
from oddsift.ranking.mixture import Mixture, fit_of, folds_of
from oddsift.ranking.tilt import learn_tilt, tilt_parts
from oddsift.tables import Options, learn_schema
from tests.ranking.worlds import sessions, surge, words


def both(history, batch, **options):
    schema = learn_schema(history, Options(**options))
    return schema.encode(history), schema.encode(batch)


@pytest.fixture(scope="module")
def pooled():
    """Features, bins, the batch's first row, and keys."""
    history, batch = both(sessions(1500, 0), pl.concat([sessions(900, 1), surge(100, 2)]))
    features = Features.learn(np.arange(6), history, batch)
    bins = np.hstack([features.bins(history), features.bins(batch)])
    return features, bins, len(history), np.random.default_rng(0).integers(2**62, size=2500)


def leaf_of(forest, tree, record):
    node = forest.roots[tree]
    while forest.nodes[node, 3]:
        feature, low, high, child = forest.nodes[node].tolist()
        node += child + (not low <= record[feature] <= high)
    return node


def test_descent_matches_a_walk_through_each_unseen_tree(pooled):
    features, bins, first_new, keys = pooled
    forest = grow_forest(bins, features.ordered, first_new, keys, seed=0)
    evidence, credits = forest_evidence(forest, bins, keys, by_feature=True)
    for row in range(0, len(keys), 97):
        trees = [2 * pair + (not keys[row] >> pair & 1) for pair in range(PAIRS)]
        leaves = forest.shares[[leaf_of(forest, tree, bins[:, row]) for tree in trees]]
        steps = leaves - forest.shares[forest.roots[trees]]
        np.testing.assert_allclose(credits[:, :, row].sum(axis=1), steps.sum(axis=0), atol=1e-9)
        assert np.array_equal(evidence[:, row] > 0, leaves.mean(axis=0) > 0.4012)
    assert evidence[:, -100:].mean() > 3 * evidence[:, first_new:-100].mean()


def test_the_first_split_is_the_best_by_brute_force(pooled):
    features, bins, first_new, keys = pooled
    for feature in (2, 4):  # a category and a number
        values, ordered = bins[feature], features.ordered[feature]
        forest = grow_forest(values[None].copy(), np.array([ordered]), first_new, keys, seed=0)
        learned, surplus = keys & 1 == 0, (np.arange(len(keys)) >= first_new) - forest.base
        gains = {}
        for cut in np.unique(values[learned]):
            left = values <= cut if ordered else values == cut
            sides = surplus[learned & left], surplus[learned & ~left]
            if min(map(len, sides)) >= 3:
                gains[cut] = sum(max(side.sum(), 0) ** 2 / (len(side) + 10) for side in sides)
        assert forest.nodes[0, 2] == max(gains, key=gains.get)


def test_the_tilt_finds_the_surge_and_a_fold_never_sees_its_own_rows(pooled):
    features, bins, first_new, keys = pooled
    start = np.zeros(len(keys))
    effects = learn_tilt(features, bins, first_new, keys, start)
    parts = tilt_parts(effects, features, bins, keys)[:, -100:].mean(axis=1)
    assert set(np.argsort(-parts)[:2]) == {2, 3}
    changed, own_rows = bins.copy(), np.flatnonzero(folds_of(keys) == 0)
    changed[:, own_rows[own_rows >= first_new]] = 1
    again = learn_tilt(features, changed, first_new, keys, start)
    np.testing.assert_allclose(again[:, 0], effects[:, 0], atol=1e-5)
    assert not np.allclose(again[:, 1], effects[:, 1], atol=0.1)


def test_the_mixtures_slope_is_its_derivative():
    rng = np.random.default_rng(0)
    log_odds, counted = rng.normal(-2, 2, (1, 60)), (rng.random((1, 60)) < 0.8) * 1.0
    fit = fit_of(log_odds, 35, counted)
    nudged = fit_of(log_odds + 1e-6 * np.eye(60), 35, np.repeat(counted, 60, axis=0))
    rises = (nudged.log_posterior - fit.log_posterior) / 1e-6
    np.testing.assert_allclose(fit.slope[0], rises, atol=1e-4)


def test_the_mixture_recovers_a_known_share_and_weight():
    rng = np.random.default_rng(0)
    evidence = rng.normal(size=(2, 60_000))
    evidence[0, -1500:] += 2  # so the true log likelihood ratio is 2 * evidence - 2
    mixture = Mixture.fit(evidence, 30_000, np.arange(60_000) % 8, np.full(2, 0.5), np.full(2, 2.0))
    np.testing.assert_allclose(mixture.weights.mean(axis=1), [2, 0], atol=0.3)
    assert mixture.shares.mean() == pytest.approx(0.05, abs=0.012)


def test_a_new_value_keeps_its_bin_in_any_chunk_and_rare_ones_share_one():
    old = pl.DataFrame({"word": ["a"] * 20 + ["b"] * 20 + ["once"]})
    history, batch = both(old, pl.DataFrame({"word": ["a", "lone"] + ["new"] * 5}))
    features = Features.learn(np.arange(1), history, batch)
    later = history.schema.encode(pl.DataFrame({"word": ["other", "other", "new", "once"]}))
    assert features.bins(later)[0].tolist() == [0, 0, features.bins(batch)[0, -1], 0]
    assert features.bins(batch)[0, -1] not in features.bins(history)


def test_a_column_in_which_the_whole_batch_moved_is_not_steady():
    history, batch = both(sessions(500, 0), sessions(200, 1).with_columns(pl.col("sent") + 500))
    assert Features.learn(np.arange(6), history, batch).steady().columns.tolist() == [0, 1, 2, 3, 4]


def test_matched_history_has_the_batchs_mix_of_context():
    new = sessions(400, 1).with_columns(user=pl.Series(words("u", (np.arange(400) % 4 == 0) * 1)))
    history, batch = both(sessions(6000, 0), new, context=["user"])
    normal = Normal.fit(history, 0)
    rows = matching_rows(normal, batch, np.random.default_rng(0))
    user = [column.name for column in history.schema.columns].index("user")
    users = pl.Series([normal.reference.value(user, row) for row in rows])
    assert set(users) == {"u0", "u1"}
    assert (users == "u1").mean() == pytest.approx(0.25, abs=0.04)
    assert len(users) > 1200
