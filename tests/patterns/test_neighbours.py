from collections import defaultdict

import numpy as np
import pytest

from oddsift.patterns.neighbours import near_copies


def listed(found):
    spans = zip(found.starts[:-1], found.starts[1:], found.free_column, strict=True)
    return sorted((int(free), sorted(found.rows[a:b].tolist())) for a, b, free in spans)


def naive_near_copies(codes, least):
    sets = defaultdict(list)
    rows = [tuple(row) for row in codes.T]
    for index, row in enumerate(rows):
        sets[-1, row].append(index)
        for free in range(len(row)):
            sets[free, row[:free] + row[free + 1 :]].append(index)
    return sorted(
        (free, members)
        for (free, _), members in sets.items()
        if len(members) >= least and (free < 0 or len({rows[i] for i in members}) > 1)
    )


@pytest.mark.parametrize("seed", range(40))
def test_near_copies_equal_the_naive_listing(seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(1, 10), rng.integers(0, 150)
    codes = rng.geometric(rng.uniform(0.4, 0.9), shape).astype(np.int32)
    least = int(rng.integers(1, 5))
    assert listed(near_copies(codes, least)) == naive_near_copies(codes, least)


def test_a_column_of_unique_values_is_the_only_free_one():
    codes = np.zeros((70, 50_000), np.int32)
    codes[66] = np.arange(50_000)
    assert listed(near_copies(codes)) == [(66, list(range(50_000)))]
