import numpy as np
import pytest
from pytest import approx

from oddsift import theory
from oddsift.theory import Prior, ordering
from tests.theory import naive


@pytest.mark.parametrize("seed", range(40))
def test_the_order_equals_enumeration(seed):
    prior, history = naive.random_prior(seed, 2 + seed % 7, pairs=1 + seed % 6), [0][: seed % 2]
    found = theory.class1_order(prior, history)
    assert found.exact
    assert found.error == approx(naive.least_error(prior, history))
    assert (np.diff(found.scores[found.order]) < 0).all()


@pytest.mark.parametrize("seed", range(20))
def test_ties_zeros_and_twin_records_keep_it_exact(seed):
    odds = np.random.default_rng(seed).integers(2, size=(2, 2, 7)) + np.eye(7)[0]
    prior = Prior(*(odds / odds.sum(axis=2, keepdims=True)))
    assert theory.class1_order(prior).error == approx(naive.least_error(prior))


@pytest.mark.parametrize("seed", range(4))
def test_local_search_reaches_the_optimum_and_its_bound_is_below_it(seed, monkeypatch):
    prior = naive.random_prior(seed, 16, pairs=8)
    optimum = theory.class1_order(prior).error
    monkeypatch.setattr(ordering, "MOST_EXACT", 1)
    searched = theory.class1_order(prior)
    assert searched.error == approx(optimum)
    assert 0.99 * optimum < searched.bound <= optimum + 1e-12


@pytest.mark.parametrize("seed", range(10))
def test_the_gap_covers_the_optimum_from_any_order(seed):
    gains = np.random.default_rng(seed).normal(size=(9, 9))
    gains -= gains.T
    best = ordering.exact_order(gains)
    possible = (np.triu(gains[np.ix_(best, best)]).sum() - np.triu(gains).sum()) / 2
    assert possible <= ordering.optimality_gap(gains) + 1e-12


def test_a_large_space_gets_a_close_bound():
    prior = naive.random_prior(0, 200, pairs=6)
    found = theory.class1_order(prior)
    assert not found.exact
    assert 0.98 * found.error < found.bound < found.error
    assert found.error < theory.pair_error(prior, theory.class1_posterior(prior))
