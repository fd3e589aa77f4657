from itertools import combinations

import numba
import numpy as np
import pytest

from oddsift.patterns.baselines.shuffles import Shuffles
from oddsift.patterns.items import Items
from oddsift.patterns.regions import Split, excesses
from oddsift.patterns.searches.calibrated import CalibratedSearch
from oddsift.patterns.searches.climbing import Climber, Guesses
from oddsift.patterns.searches.conditions import Tally, best_condition
from oddsift.patterns.searches.copies import CopySearch
from oddsift.patterns.searches.rules import RuleSearch
from oddsift.patterns.searches.tallies import MOST_CONDITIONS
from oddsift.tables import learn_schema
from tests.worlds import altered, orders


def slow_excess(observed, pooled, share):
    if observed < 3 or observed <= pooled * share:
        return 0.0
    rate = observed / pooled
    rest = (pooled - observed) * np.log((1 - rate) / (1 - share)) if rate < 1 else 0
    return observed * np.log(rate / share) + rest


def score_of(rows, split):
    return slow_excess(split.in_batch[rows].sum(), len(rows), split.share)


@numba.njit
def condition(observed, pooled, costs, ordered, share):
    tally, chosen = Tally(observed, pooled, costs), np.zeros(len(costs), np.bool_)
    return best_condition(tally, (0, len(costs)), ordered, share, chosen), chosen


def test_excess_is_the_binomial_likelihood_ratio():
    rng = np.random.default_rng(0)
    weights = rng.integers(1, 9, 500) / 4
    split = Split.of(np.arange(100), weights)
    regions = [
        np.flatnonzero(rng.random(500) < np.repeat([k, 1], [100, 400]) / 9) for k in range(9)
    ]
    expected = [slow_excess((rows < 100).sum(), weights[rows].sum(), 0.2) for rows in regions]
    sums = np.array([split.packed[rows].sum() for rows in regions])
    assert excesses(sums, 0.2) == pytest.approx(expected)


def test_setting_rows_aside_makes_no_surge_of_the_others():
    claimed = np.arange(1000) % 2 == 0
    left = Split.of(np.arange(200), np.ones(1000)).without(claimed)
    assert excesses(left.packed[~claimed].sum(keepdims=True), left.share) == 0


def test_shuffles_draw_each_stratum_evenly():
    strata = np.random.default_rng(0).integers(3, size=60)
    shuffles = Shuffles(strata, 45, 0, None)
    drawn = np.array([shuffles.replicate(number).in_batch for number in range(2000)])
    quotas = np.bincount(strata[45:])
    assert (drawn.astype(int) @ np.eye(3)[strata] == quotas).all()
    assert drawn.mean(axis=0) == pytest.approx((quotas / np.bincount(strata))[strata], abs=0.04)


@pytest.mark.parametrize("ordered", [False, True])
def test_best_condition_is_near_brute_force(ordered):
    """It tries a few odds factors and not all, so it may fall a little short, but seldom."""
    ratios = []
    for seed in range(60):
        rng = np.random.default_rng(seed)
        pooled = rng.integers(5, 80, 8).astype(float)
        raised = np.roll(np.arange(8) < rng.integers(1, 5), rng.integers(1, 4))
        observed = rng.binomial(pooled.astype(int), np.where(raised, 0.6, 0.1)).astype(float)
        costs = np.full(8, 2.0)
        if ordered:
            choices = [([0], 2.0)] + [
                (list(range(a, b)), 2.0) for a, b in combinations(range(1, 9), 2)
            ]
        else:
            sets = [list(s) for size in range(1, 9) for s in combinations(range(8), size)]
            choices = [(s, 2.0 * len(s) - np.log(np.arange(1, len(s) + 1)).sum()) for s in sets]
        scores = {
            tuple(s): slow_excess(observed[s].sum(), pooled[s].sum(), 0.1) - cost
            for s, cost in choices
        }
        (score, _), chosen = condition(observed, pooled, costs, ordered, 0.1)
        assert score == pytest.approx(scores[tuple(np.flatnonzero(chosen))])
        ratios.append(score / max(scores.values()))
    assert min(ratios) > 0.95
    assert np.mean(np.isclose(ratios, 1)) > 0.9


def pooled_items(table):
    records = learn_schema(table).encode(table)
    return records, Items.of(records, np.arange(len(records.codes)))


@pytest.mark.parametrize("seed", range(6))
def test_a_climb_ends_where_no_single_value_would_do_better(seed):
    """Also that a rule's rows are those that meet it. 1,999 rows leave a word part full."""
    _, items = pooled_items(altered(orders(1999, seed), 30, payment="cash", seller="s3"))
    climber, split = Climber(items, np.ones(1999)), Split.of(np.arange(200), np.ones(1999))
    positions = np.full((4, MOST_CONDITIONS), -1)
    positions[1:, :2] = [[0, 1], [2, 3], [1, 4]]
    labels = np.concatenate([np.arange(size) % 3 for size in np.diff(items.starts)])
    guesses = Guesses(labels, positions, np.zeros_like(positions), np.full(4, -1))
    rules = climber.climb(split, guesses, 4)
    assert rules
    for rule in rules:
        meets = np.array([rule.allowed[items.span(p)][items.of_rows[p]] for p in rule.positions])
        assert (rule.meets == meets.all(axis=0)).all()
        score = score_of(np.flatnonzero(rule.meets), split)
        for position in set(range(len(items.columns))) - set(rule.positions.tolist()):
            for item, cost in enumerate(items.costs[items.span(position)]):
                rows = np.flatnonzero(rule.meets & (items.of_rows[position] == item))
                assert score_of(rows, split) - cost - climber.column_cost <= score + 1e-5


@pytest.mark.parametrize("seed", range(6))
def test_rule_search_is_no_worse_than_every_pair_of_values(seed):
    table = altered(orders(1500, seed).drop("price"), 12, region="r1", seller="s7")
    _, items = pooled_items(table)
    split, search = Split.of(np.arange(150), np.ones(1500)), RuleSearch(items, np.ones(1500), 150)
    best = -np.inf
    for a, b in combinations(range(5), 2):
        for x, y in set(zip(items.of_rows[a], items.of_rows[b], strict=True)):
            rows = np.flatnonzero((items.of_rows[a] == x) & (items.of_rows[b] == y))
            cost = items.costs[items.span(a)][x] + items.costs[items.span(b)][y]
            best = max(best, score_of(rows, split) - cost - 2 * search.climber.column_cost)
    assert max(score_of(r.rows, split) - r.penalty for r in search(split)) >= best - 1e-6


@pytest.mark.parametrize("seed", range(4))
def test_copy_search_equals_brute_force(seed):
    codes = np.random.default_rng(seed).integers(3, size=(4, 300), dtype=np.int32)
    split = Split.of(np.arange(60), np.ones(300))
    best = max(
        score_of(np.flatnonzero((codes == centre[:, None])[kept].all(axis=0)), split)
        for centre in codes.T
        for kept in [slice(None), *(np.arange(4) != free for free in range(4))]
    )
    found = CopySearch(codes, np.arange(4))(split)
    assert score_of(found[0].rows, split) == pytest.approx(best)


@pytest.mark.parametrize("seed", range(4))
def test_calibrated_search_equals_brute_force_on_a_planted_block(seed):
    rng = np.random.default_rng(seed)
    surprise = rng.integers(1, 6, (5, 800)) * (rng.random((5, 800)) < 0.2)
    surprise[[1, 3], :15] = rng.integers(3, 6, (2, 15))
    split = Split.of(np.arange(100), np.ones(800))
    search = CalibratedSearch(surprise.astype(np.float32), np.arange(5))
    best = max(
        score_of(np.flatnonzero(surprise[list(columns)].sum(axis=0) >= threshold), split)
        - search.penalties[size]
        for size in range(1, 6)
        for columns in combinations(range(5), size)
        for threshold in range(1, 26)
    )
    assert max(score_of(r.rows, split) - r.penalty for r in search(split)) == pytest.approx(best)
