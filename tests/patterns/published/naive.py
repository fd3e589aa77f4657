"""Slow, obvious twins of the published searches."""

from itertools import combinations

import numpy as np


def subsets(count):
    return [list(c) for size in range(1, count + 1) for c in combinations(range(count), size)]


def shares(ranges, alpha):
    low, high = ranges[..., 0], ranges[..., 1]
    with np.errstate(all="ignore"):
        return np.where(high <= alpha, 1, np.where(low < alpha, (alpha - low) / (high - low), 0))


def statistic(significant, size, alpha, name):
    share = np.minimum(significant / size, 1)
    with np.errstate(all="ignore"):
        if name == "higher-criticism":
            score = (significant - alpha * size) / np.sqrt(size * alpha * (1 - alpha))
        else:
            rest = np.where(share < 1, (1 - share) * np.log((1 - share) / (1 - alpha)), 0)
            score = size * (share * np.log(share / alpha) + rest)
    return np.where(share > alpha, score, 0)


def score(ranges, rows, columns, alpha, name="berk-jones"):
    block = shares(ranges, alpha)[np.ix_(rows, columns)]
    return float(statistic(block.sum(), block.size, alpha, name)) if block.size else 0.0


def best_score(ranges, alpha_max, name="berk-jones"):
    """Over every set of rows and of columns, at both ends of every range and on a fine grid."""
    row_sets, column_sets = (
        np.array([np.isin(range(count), chosen) for chosen in subsets(count)], float)
        for count in ranges.shape[:2]
    )
    size = np.outer(row_sets.sum(1), column_sets.sum(1))
    alphas = np.union1d(ranges, np.linspace(0, alpha_max, 12))
    return max(
        statistic(row_sets @ shares(ranges, alpha) @ column_sets.T, size, alpha, name).max()
        for alpha in alphas[(alphas > 0) & (alphas <= alpha_max)]
    )


def random_ranges(rng, rows, columns):
    """Points, or ranges of any width; rounded half of the time, which makes ties."""
    low = rng.random((rows, columns)) ** 3
    width = rng.random((rows, columns)) ** 2 * (
        rng.random((rows, columns)) < rng.choice([0, 0.5, 1])
    )
    ranges = np.stack([low, np.minimum(low + width, 1)], axis=2)
    return np.ceil(ranges * 25) / 25 if rng.random() < 0.5 else ranges
