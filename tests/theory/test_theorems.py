from functools import partial
from itertools import combinations_with_replacement, permutations

import numpy as np
import pytest
from pytest import approx

from oddsift import theory
from oddsift.evaluation.experiments import crossed_columns, independent_columns
from oddsift.theory import Prior
from tests.theory import naive

CYCLIC = Prior([[0.2, 0.6, 0.2], [0.5, 0.1, 0.4]], [[0.8, 0.1, 0.1], [0.1, 0.3, 0.6]], share=0.5)


@pytest.mark.parametrize(
    ("make", "error"), [(independent_columns, 0.35556), (crossed_columns, 0.05252)]
)
def test_the_optimal_errors_of_the_two_experiments(make, error):
    experiment = make()
    assert experiment.optimal_error == approx(error, abs=5e-6)
    stream, interesting = experiment.stream(6000, 0.5, np.random.default_rng(0))
    scores = experiment.optimal_scores(stream)
    observed = np.sign(scores[~interesting][:, None] - scores[interesting]).mean() / 2 + 0.5
    assert observed == approx(error, abs=0.015)


def test_the_best_orders_of_pairs_can_form_a_cycle():
    below = CYCLIC.interesting.T @ CYCLIC.normal
    assert all(below[x, y] > below[y, x] for x, y in [(0, 1), (1, 2), (2, 0)])


def test_class2_beats_every_class1_order():
    """Theorem 2.3."""
    class2 = theory.bayes_risk(CYCLIC, partial(theory.class2_scores, CYCLIC), stream_size=6)
    class1 = min(theory.class1_risk(CYCLIC, scores) for scores in permutations(range(3)))
    assert class2 < 0.95 * class1


def test_the_best_class1_ranking_disagrees_with_the_best_classification():
    """Section 3.3: record 2 ranks first, yet only record 0 is called interesting."""
    best = theory.class1_order(CYCLIC)
    flagged = theory.class1_classify(CYCLIC, [0, 1, 2], miss=9, false_alarm=11)
    assert best.order.tolist() == [2, 0, 1]
    assert flagged.tolist() == [True, False, False]
    assert theory.pair_error(CYCLIC, theory.class1_posterior(CYCLIC)) > best.error + 0.01


@pytest.mark.parametrize("share", [0.001, 0.5, 0.999])
def test_the_class1_order_does_not_depend_on_the_share(share):
    order = theory.class1_order(naive.random_prior(5, 4, share=0.2)).scores
    prior = naive.random_prior(5, 4, share=share)

    def risk(scores):
        return naive.bayes_risk(prior, lambda stream, _: [scores[x] for x in stream], 2, 0)

    assert risk(order) == approx(min(map(risk, permutations(range(4)))))
    assert theory.class1_order(prior).scores.tolist() == order.tolist()


def test_the_class2_order_does_depend_on_the_share():
    def order(share):
        prior = Prior(CYCLIC.normal, CYCLIC.interesting, share=share)
        return theory.class2_scores(prior, [0, 1, 2] + [1] * 9)[:3].argsort().tolist()

    assert order(0.01) != order(0.99)


def symmetric_prior(classes, copies, seed):
    """Every relabelling of two pairs in which what is rarer has the higher ratio."""
    rng = np.random.default_rng(seed)
    normal = np.array(
        [row for shape in rng.dirichlet(np.ones(classes), 2) for row in permutations(shape)]
    )
    interesting = normal**0.5 / (normal**0.5).sum(axis=1, keepdims=True)
    weights = np.repeat(rng.random(2), len(normal) // 2)
    return Prior(*(np.repeat(p, copies, axis=1) / copies for p in (normal, interesting)), weights)


@pytest.mark.parametrize("seed", range(3))
def test_the_frequentist_detector_is_optimal_under_a_symmetric_prior(seed):
    """Theorem 5.2."""
    prior = symmetric_prior(4, 1, seed)
    for history in combinations_with_replacement(range(4), 4):
        rarity = -np.bincount(history, minlength=4)
        assert theory.pair_error(prior, rarity, history) == approx(
            naive.least_error(prior, history)
        )


@pytest.mark.parametrize("seed", range(3))
def test_the_projected_detector_is_optimal_when_one_column_is_relevant(seed):
    """Theorem 5.3. A record is (relevant column of three values, irrelevant column of two)."""
    prior, lead = symmetric_prior(3, 2, seed), 0
    for history in combinations_with_replacement(range(6), 3):
        counts = np.bincount(history, minlength=6)
        projected = theory.pair_error(prior, -counts.reshape(3, 2).sum(axis=1).repeat(2), history)
        assert projected == approx(naive.least_error(prior, history))
        lead += theory.pair_error(prior, -counts, history) - projected
    assert lead > 0.1
