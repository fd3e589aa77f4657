from itertools import islice

import numpy as np
import pytest

from oddsift.patterns.published import constrained
from oddsift.patterns.published.constrained import ConstrainedSearch, Neighbourhoods
from oddsift.patterns.published.fgss import disjoint_subsets
from oddsift.patterns.published.scan import subset_scan
from oddsift.patterns.published.search import Scanner, random_starts
from oddsift.runtime.messages import InputError
from tests.patterns.published import naive

each_statistic = pytest.mark.parametrize("name", ["berk-jones", "higher-criticism"])


def within(codes, centre, radius):
    return np.flatnonzero((codes != codes[:, [centre]]).sum(axis=0) <= radius)


def exact_search(ranges, weight, name):
    columns = ranges.shape[1]
    scanner = Scanner(0.1, name != "berk-jones", random_starts(1, columns, 0), columns)
    low, high = ranges[..., 0], ranges[..., 1]
    return scanner, (low, high, weight, scanner.ceilings(low, high))


@pytest.mark.parametrize("columns", [1, 3, 8, 30, 70])
@pytest.mark.parametrize("radius", [0, 1, 2, 3, 9])
def test_neighbourhoods_equal_those_of_an_all_pairs_pass(columns, radius):
    rng = np.random.default_rng([columns, radius])
    changed = rng.random((columns, 120)) < min(0.6, (radius + 1) / columns)
    codes = (changed * rng.integers(1, 4, changed.shape)).astype(np.int32)
    useful = rng.random(120) < 0.7
    around, values = Neighbourhoods(codes, radius, useful), rng.random(120) * useful
    sums, by_twin = around.sums_around(values), {}
    for row, point in enumerate(around.point_of):
        expected = [other for other in within(codes, row, radius) if useful[other]]
        assert around.rows_around(point).tolist() == expected
        assert sums[point] >= values[expected].sum() - 1e-9
        assert by_twin.setdefault(around.twin[point], expected) == expected


@each_statistic
@pytest.mark.parametrize("radius", [0, 1, 2, 4])
def test_each_group_is_the_best_of_any_neighbourhood_of_the_rest(name, radius):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        codes = rng.integers(3, size=(4, 25), dtype=np.int32)
        ranges, weight = naive.random_ranges(rng, 25, 4), rng.integers(1, 4, 25)
        scanner, table = exact_search(ranges, weight, name)
        rest = np.arange(25)
        for found in islice(ConstrainedSearch(scanner, codes, radius, *table), 5):
            near = [np.intersect1d(within(codes, centre, radius), rest) for centre in rest]
            best = max(subset_scan(ranges[n.repeat(weight[n])], statistic=name).score for n in near)
            copies = found.rows.repeat(weight[found.rows])
            assert found.score == pytest.approx(best)
            assert naive.score(ranges, copies, found.columns, found.alpha, name) == pytest.approx(
                best
            )
            assert any(set(found.rows) <= set(rows) for rows in near)
            rest = np.setdiff1d(rest, found.rows)
        assert len(rest) < 25


@each_statistic
def test_further_groups_are_each_the_best_of_the_rest(name):
    for seed in range(10):
        ranges = naive.random_ranges(np.random.default_rng(seed), 8, 4)
        scanner, table = exact_search(ranges, np.ones(8, int), name)
        rest = np.arange(8)
        for found in disjoint_subsets(scanner, *table):
            assert set(found.rows) <= set(rest)
            assert found.score == pytest.approx(naive.best_score(ranges[rest], 0.1, name))
            rest = np.setdiff1d(rest, found.rows)
        assert not len(rest) or naive.best_score(ranges[rest], 0.1, name) < 1e-6


def test_centres_with_one_neighbourhood_are_searched_once():
    codes = np.zeros((6, 20_000), np.int32)
    codes[2] = np.arange(20_000)
    pvalues = np.random.default_rng(0).random((20_000, 6))
    scanner, table = exact_search(np.stack([pvalues] * 2, 2), np.ones(20_000, int), "berk-jones")
    search = ConstrainedSearch(scanner, codes, 1, *table)
    assert next(iter(search)).score == pytest.approx(subset_scan(pvalues).score)
    assert len(search.searched) == 1


def test_a_radius_that_would_compare_too_many_pairs_is_refused(monkeypatch):
    monkeypatch.setattr(constrained, "_MOST_COMPARISONS", 1000)
    codes = np.random.default_rng(0).integers(2, size=(20, 500), dtype=np.int32)
    with pytest.raises(InputError, match="radius 9 is too wide"):
        Neighbourhoods(codes, 9, np.ones(500, bool))
