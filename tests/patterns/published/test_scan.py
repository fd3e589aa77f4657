import subprocess
import sys

import numpy as np
import pytest

from oddsift.patterns.published.scan import subset_scan
from oddsift.patterns.published.search import Best, Scanner, Table, random_starts
from oddsift.runtime.messages import InputError
from tests.patterns.published import naive

each_statistic = pytest.mark.parametrize("name", ["berk-jones", "higher-criticism"])


def as_ranges(pvalues):
    return np.stack([pvalues, pvalues], axis=2)


@each_statistic
def test_each_step_at_a_given_alpha_equals_brute_force(name):
    for seed in range(60):
        rng = np.random.default_rng(seed)
        ranges, alpha = naive.random_ranges(rng, 7, 5), rng.choice([0.04, 0.1, 0.2, 0.37])
        given = random_starts(2, 5, seed)[1:]
        table = Table(ranges[..., 0], ranges[..., 1], np.ones(7), 0.4, name != "berk-jones")
        out, _ = table.best_rows(given, np.array([alpha]), np.array([alpha]), 0.0)
        rows = table.rows_of(Best(out.score[0], alpha, out.threshold[0], given[0]))
        columns = np.flatnonzero(given)
        next_columns = np.flatnonzero(table.best_columns(out, np.array([alpha])))

        best = max(naive.score(ranges, r, columns, alpha, name) for r in naive.subsets(7))
        assert out.score[0] == pytest.approx(best)
        assert naive.score(ranges, rows, columns, alpha, name) == pytest.approx(best)
        best = max(naive.score(ranges, rows, c, alpha, name) for c in naive.subsets(5))
        assert naive.score(ranges, rows, next_columns, alpha, name) == pytest.approx(best)


@each_statistic
def test_the_exact_search_equals_brute_force(name):
    for seed in range(150):
        rng = np.random.default_rng(seed)
        ranges = naive.random_ranges(rng, rng.integers(1, 9), rng.integers(1, 7))
        alpha_max = rng.choice([0.04, 0.1, 0.5, 0.9])
        found = subset_scan(ranges, alpha_max, restarts=1, statistic=name)
        assert found.score == pytest.approx(naive.best_score(ranges, alpha_max, name))
        rescored = naive.score(ranges, found.rows, found.columns, found.alpha, name)
        assert rescored == pytest.approx(found.score)


@each_statistic
@pytest.mark.parametrize("seed", range(6))
def test_branch_and_bound_misses_no_alpha_of_a_long_table(name, seed):
    ranges = naive.random_ranges(np.random.default_rng(seed), 300, 3)
    best = 0
    for alpha in np.union1d(ranges[..., 1][ranges[..., 1] <= 0.3], 0.3):
        shares = naive.shares(ranges, alpha)
        for columns in naive.subsets(3):
            counts = np.sort(shares[:, columns].sum(1))[::-1].cumsum()
            sizes = len(columns) * np.arange(1, 301)
            best = max(best, naive.statistic(counts, sizes, alpha, name).max())
    assert subset_scan(ranges, 0.3, statistic=name).score == pytest.approx(best)


@each_statistic
def test_restarts_nearly_always_reach_the_exact_maximum(name):
    ratios = []
    for seed in range(30):
        ranges = naive.random_ranges(np.random.default_rng(seed), 40, 9)
        scanner = Scanner(0.1, name != "berk-jones", random_starts(50, 9, seed), exact_columns=0)
        found = scanner.best_subset(ranges[..., 0], ranges[..., 1], np.ones(40))
        rescored = naive.score(ranges, found.rows, found.columns, found.alpha, name)
        assert rescored == pytest.approx(found.score)
        ratios.append(found.score / subset_scan(ranges, statistic=name).score)
    assert max(ratios) < 1 + 1e-9
    assert np.mean(np.array(ratios) > 1 - 1e-9) >= 0.85


def test_a_weight_counts_as_copies_of_the_row():
    for seed in range(20):
        rng = np.random.default_rng(seed)
        ranges, weight = naive.random_ranges(rng, 12, 4), rng.integers(1, 9, 12)
        scanner = Scanner(0.1, False, random_starts(1, 4, 0), exact_columns=4)
        found = scanner.best_subset(ranges[..., 0], ranges[..., 1], weight)
        assert found.score == pytest.approx(subset_scan(ranges.repeat(weight, axis=0)).score)


def test_a_block_planted_in_a_wide_table_comes_back_whole():
    pvalues = np.random.default_rng(0).random((300, 200))
    rows, columns = np.arange(40, 80), np.array([3, 63, 64, 65, 128, 150, 170, 199])
    pvalues[np.ix_(rows, columns)] *= 1e-4
    found = subset_scan(pvalues)
    assert found.rows.tolist() == rows.tolist()
    assert found.columns.tolist() == columns.tolist()
    assert found.alpha == pvalues[np.ix_(rows, columns)].max()


def test_the_result_is_the_same_at_any_thread_count(monkeypatch):
    pvalues = naive.random_ranges(np.random.default_rng(1), 45_000, 24).round(3)
    results = []
    for threads in "1", "3":
        monkeypatch.setenv("ODDSIFT_THREADS", threads)
        found = subset_scan(pvalues, alpha_max=0.01, restarts=8, seed=5)
        results.append((found.rows.tolist(), found.columns.tolist(), found.alpha, found.score))
    assert results[0] == results[1]


@pytest.mark.parametrize("table", [np.full((5, 3), 0.7), np.tile([0.0, 1.0], (5, 30, 1))])
def test_no_excess_of_low_p_values_gives_an_empty_subset(table):
    found = subset_scan(table)
    assert (len(found.rows), len(found.columns), found.score) == (0, 0, 0)


@each_statistic
def test_a_p_value_of_zero_scores_finitely(name):
    found = subset_scan([[0, 0.5], [0, 0.9], [1, 1]], statistic=name)
    assert found.rows.tolist() == [0, 1]
    assert 0 < found.score < np.inf


def test_p_values_that_differ_in_their_last_bit_are_told_apart():
    low = 0.01 * (1 + np.finfo(float).eps * np.random.default_rng(0).permutation(500))
    found = subset_scan(low[:, None], alpha_max=np.sort(low)[99])
    assert found.rows.tolist() == sorted(np.argsort(low)[:100])


def test_the_layout_of_the_input_does_not_matter():
    pvalues = np.random.default_rng(2).random((50, 14)).astype(np.float32)
    frozen = pvalues.astype(float)
    frozen.flags.writeable = False
    forms = pvalues, np.asfortranarray(pvalues), pvalues.tolist(), as_ranges(pvalues), frozen
    assert len({subset_scan(form).score for form in forms}) == 1


@pytest.mark.parametrize(
    ("pvalues", "message"),
    [
        ([[0.1, np.nan]], "row 0, column 1 holds NaN"),
        ([[0.1], [None]], "row 1, column 0 holds NaN"),
        (np.ma.masked_equal([[0.1, 0.2]], 0.2), "row 0, column 1 holds NaN"),
        ([[0.1], [1.5]], "row 1, column 0 holds 1.5"),
        ([[[-0.1, 0.2]]], "holds -0.1"),
        ([[[0.3, 0.2]]], r"holds \(0.3, 0.2\)"),
        ([0.1, 0.2], r"shape is \(2,\)"),
        (np.zeros((2, 2, 3)), r"shape is \(2, 2, 3\)"),
        (np.zeros((0, 4)), "at least one row"),
        ([[0.1, 0.2], [0.3]], "rectangular"),
        ([["a"]], "numbers"),
        ([[0.1j]], "numbers"),
    ],
)
def test_bad_p_values_are_named(pvalues, message):
    with pytest.raises(InputError, match=message):
        subset_scan(pvalues)


@pytest.mark.parametrize(
    ("setting", "values"),
    [
        ("alpha_max", [0, 1, np.nan, "0.1"]),
        ("restarts", [0, 2.5, True, 10**9]),
        ("statistic", ["bj", None]),
        ("seed", [-1, 0.5]),
    ],
)
def test_bad_settings_are_named(setting, values):
    for value in values:
        with pytest.raises(InputError, match=f"^{setting} must be"):
            subset_scan([[0.5]], **{setting: value})


def test_the_bare_search_does_not_import_polars():
    code = "import sys, oddsift.patterns.published.scan; sys.exit('polars' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
