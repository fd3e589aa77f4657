from collections import Counter

import numpy as np
import pytest

from oddsift.normal.counts import Counts
from oddsift.tables.keys import KeyIndex, row_keys


def as_counter(counts):
    return Counter(dict(zip(map(tuple, counts.combinations.T), counts.counts, strict=True)))


@pytest.mark.parametrize("arity", [2, 7, 100_000])
def test_counts_equal_a_counter(arity):
    codes = np.random.default_rng(arity).integers(arity, size=(4, 3000), dtype=np.int32)
    expected = Counter(zip(codes[2], codes[0], strict=True))
    counts = Counts.of(codes, [2, 0])
    assert as_counter(counts) == expected
    other = np.random.default_rng(1).integers(arity + 1, size=(2, 500), dtype=np.int32)
    assert counts.at(other).tolist() == [expected[tuple(row)] for row in other.T]


def test_counts_add_up():
    codes = np.random.default_rng(0).integers(9, size=(3, 2000), dtype=np.int32)
    parts = Counts.of(codes[:, :700], [0, 1]) + Counts.of(codes[:, 700:], [0, 1])
    assert as_counter(parts) == as_counter(Counts.of(codes, [0, 1]))
    assert as_counter(parts.summed_to([1])) == as_counter(Counts.of(codes, [1]))


def test_keys_depend_on_the_order_of_codes():
    grid = np.indices((200, 200, 20), np.int32).reshape(3, -1)
    assert len(KeyIndex(row_keys(grid)).firsts) == grid.shape[1]
