import numpy as np
import pytest

from oddsift.ranking.closeness import NEIGHBOURS, fill_closeness, learn_closeness


def measured(history, numbers, own=0):
    columns = np.arange(len(history))
    closeness = learn_closeness(history, columns, np.ones(len(history)), share=1.0)
    tails, sizes, gaps = np.zeros((3, *numbers.shape), np.float32)
    fill_closeness(closeness, numbers, own, tails, sizes, gaps)
    return closeness, tails, sizes, gaps


@pytest.mark.parametrize("own", [0, 1])
def test_gaps_match_a_sort_of_all_distances(own):
    rng = np.random.default_rng(0)
    history = rng.lognormal(size=(3, 300))
    numbers = history[:, :50].copy() if own else rng.lognormal(size=(3, 50))
    closeness, _, _, gaps = measured(history, numbers, own)
    for row, record in enumerate(numbers.T):
        rulers = zip(record, closeness.rulers, strict=True)
        place = [int(np.interp(value, ruler[0], ruler[3])) for value, ruler in rulers]
        apart = np.abs(closeness.landmarks - np.array(place)[:, None])
        nearest = np.argsort(apart.sum(axis=0), kind="stable")[own : own + NEIGHBOURS]
        expected = apart[:, nearest].sum(axis=1) / closeness.spacing[nearest].sum()
        np.testing.assert_allclose(gaps[:, row], expected, atol=0.01)


def test_tails_are_two_sided_shares_and_keep_falling_beyond_the_range():
    history = np.linspace(0, 1, 5001)[None]
    _, tails, sizes, _ = measured(history, np.array([[0.5, 0.05, 0.99, 2.0, 200.0]]))
    np.testing.assert_allclose(np.exp(tails[0, :3]), [1, 0.1, 0.02], rtol=0.05)
    assert np.all(np.diff(tails[0]) < 0)
    assert np.all(np.diff(sizes[0]) < 0)


def test_distances_do_not_overflow_with_many_wild_numbers():
    history = np.random.default_rng(0).normal(size=(300, 40))
    gaps = measured(history, np.tile([[0.0, 1e3, 1e150, -1e150]], (300, 1)))[3].sum(axis=0)
    assert gaps[0] < gaps[1] < min(gaps[2:])
