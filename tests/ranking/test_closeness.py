import numpy as np
import pytest

from oddsift.ranking.closeness import NEIGHBOURS, fill_closeness, learn_closeness


def measured(history, numbers, own=0):
    columns = np.arange(len(history))
    closeness = learn_closeness(history, columns, np.ones(len(history)), share=1.0)
    tails, sizes, gaps = np.zeros((3, *numbers.shape), np.float32)
    fill_closeness(closeness, numbers, own, tails, sizes, gaps)
    return closeness, tails, sizes, gaps


def placed(closeness, numbers):
    rulers = zip(numbers, closeness.rulers, strict=True)
    return np.array([np.interp(values, ruler[0], ruler[3]) for values, ruler in rulers]).astype(int)


@pytest.mark.parametrize("own", [0, 1])
def test_gaps_match_a_sort_of_the_distances_in_the_nearest_cell(own):
    rng = np.random.default_rng(0)
    history = rng.lognormal(size=(3, 3000))
    numbers = history[:, :50].copy() if own else rng.lognormal(size=(3, 50))
    closeness, _, _, gaps = measured(history, numbers, own)
    for row, place in enumerate(placed(closeness, numbers).T[..., None]):
        cell = np.abs(closeness.centres - place).sum(axis=0).argmin()
        apart = np.abs(closeness.landmarks[cell] - place)
        nearest = np.argsort(apart.sum(axis=0), kind="stable")[own : own + NEIGHBOURS]
        expected = apart[:, nearest].sum(axis=1) / closeness.spacing[cell, nearest].sum()
        np.testing.assert_allclose(gaps[:, row], expected, atol=0.01)


def test_the_nearest_cell_nearly_always_holds_the_nearest_record():
    history, numbers = np.split(np.random.default_rng(0).normal(size=(4, 5200)), [5000], axis=1)
    closeness = measured(history, numbers.copy())[0]
    everyone, found = placed(closeness, history), []
    for place in placed(closeness, numbers).T[..., None]:
        cell = closeness.landmarks[np.abs(closeness.centres - place).sum(axis=0).argmin()]
        in_cell, in_all = (np.abs(points - place).sum(axis=0).min() for points in (cell, everyone))
        found.append(in_cell == in_all)
    assert len(closeness.landmarks) > 30 and np.mean(found) > 0.9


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
