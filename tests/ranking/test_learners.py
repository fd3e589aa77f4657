import numpy as np
import polars as pl
import pytest

from oddsift.normal import Normal
from oddsift.ranking.features import Features, Sample
from oddsift.ranking.forest import Forest
from oddsift.ranking.matching import matching_rows
from oddsift.ranking.mixture import Likelihood, Mixture, Prior
from oddsift.ranking.tilt import folds_of, learn_tilt, tilt_parts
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
    forest = Forest.grow(bins, features.ordered, keys, 1.0 * (np.arange(2500) >= first_new), 0)
    means, credits = forest.means(bins, keys), forest.credits(bins, keys)
    for row in range(0, len(keys), 97):
        trees = [2 * pair + (not keys[row] >> pair & 1) for pair in range(len(forest.roots) // 2)]
        leaves = forest.values[[leaf_of(forest, tree, bins[:, row]) for tree in trees]]
        np.testing.assert_allclose(means[:, row], leaves.mean(axis=0))
    assert means[:, -100:].mean() > means[:, first_new:-100].mean() + 0.25
    np.testing.assert_allclose(credits.sum(axis=1), 1)
    assert set(np.argsort(-credits[1, :, -100:].mean(axis=1))[:2]) == {2, 3}


def test_the_first_split_is_the_best_by_brute_force(pooled):
    features, bins, first_new, keys = pooled
    targets = (np.arange(len(keys)) >= first_new) * np.random.default_rng(1).random(len(keys))
    for feature in (2, 4):  # a category and a number
        values, ordered = bins[feature], features.ordered[feature]
        forest = Forest.grow(values[None].copy(), np.array([ordered]), keys, targets, 0)
        learned, surplus = keys & 1 == 0, targets - targets.mean()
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
    effects = learn_tilt(features, Sample(bins, keys, first_new), start)
    parts = tilt_parts(effects, features, bins, keys)[:, -100:].mean(axis=1)
    assert set(np.argsort(-parts)[:2]) == {2, 3}
    changed, own_rows = bins.copy(), np.flatnonzero(folds_of(keys) == 0)
    changed[:, own_rows[own_rows >= first_new]] = 1
    again = learn_tilt(features, Sample(changed, keys, first_new), start)
    np.testing.assert_allclose(again[:, 0], effects[:, 0], atol=1e-5)
    assert not np.allclose(again[:, 1], effects[:, 1], atol=0.1)


def test_the_mixtures_slope_is_its_derivative():
    log_odds, counted = np.random.default_rng(0).normal(-2, 2, 60), np.ones(60)
    fit = Likelihood.of(log_odds, 35, counted)
    nudged = [Likelihood.of(each, 35, counted) for each in log_odds + 1e-6 * np.eye(60)]
    rises = np.array([each.log_posterior(35) - fit.log_posterior(35) for each in nudged]) / 1e-6
    np.testing.assert_allclose(fit.slope, rises, atol=1e-4)


def test_the_mixture_recovers_a_known_share_and_weight():
    rng = np.random.default_rng(0)
    evidence = rng.normal(size=(2, 60_000))
    evidence[0, -1500:] += 2  # so the true log likelihood ratio is 2 * evidence - 2
    mixture = Mixture.fit(evidence, 30_000, Prior(np.full(2, 0.5), np.full(2, 2.0), np.zeros(2)))
    np.testing.assert_allclose(mixture.weights[:2], [2, 0], atol=0.3)
    assert mixture.share == pytest.approx(0.05, abs=0.012)


def test_leaving_a_record_out_is_close_to_a_fit_without_it():
    evidence = np.random.default_rng(1).normal(size=(6, 600))
    evidence[0, -30:] += 2.5
    prior = Prior(np.full(6, 0.3), np.full(6, 0.6), np.full(6, -np.inf))
    mixture = Mixture.fit(evidence, 300, prior)
    in_sample = mixture.weights[:-1] @ evidence + mixture.weights[-1]
    left_out = mixture.log_odds(evidence, np.arange(600) >= 300)
    rows, refitted = np.argsort(-np.abs(in_sample - left_out))[:20], []
    for row in rows:
        weights = Mixture.fit(np.delete(evidence, row, 1), 300 - (row < 300), prior).weights
        refitted.append(weights[:-1] @ evidence[:, row] + weights[-1])
    errors = [np.abs(scores[rows] - refitted).mean() for scores in (left_out, in_sample)]
    assert errors[0] < errors[1] / 2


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
