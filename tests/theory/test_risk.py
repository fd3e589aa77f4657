from functools import partial
from itertools import product

import numpy as np
import pytest
from pytest import approx

from oddsift import theory
from oddsift.runtime.messages import InputError
from oddsift.theory import Prior
from tests.theory import naive

SIMPLE = Prior([0.9, 0.1], [0.5, 0.5])


@pytest.mark.parametrize("seed", range(5))
def test_loss_is_the_papers_sum_over_pairs(seed):
    prior, rng = naive.random_prior(seed, 6, pairs=1), np.random.default_rng(seed)
    stream = rng.integers(6, size=15)
    scores = rng.integers(3, size=6)[stream]
    assert theory.loss(prior, stream, scores) == approx(naive.loss(prior, 0, stream, scores))


def test_bayes_risk_is_the_sum_over_every_history_and_stream():
    prior = naive.random_prior(1, 3)
    detector = partial(theory.class2_scores, prior)
    assert theory.bayes_risk(prior, detector, 3, 2) == approx(
        naive.bayes_risk(prior, detector, 3, 2)
    )


@pytest.mark.parametrize("stream_size", [2, 3, 6])
def test_class1_risk_is_the_bayes_risk_at_any_stream_size(stream_size):
    prior, scores = naive.random_prior(2, 4), np.array([1, 0, 1, 5])
    risk = theory.bayes_risk(prior, lambda stream, _: scores[stream], stream_size)
    assert theory.class1_risk(prior, scores) == approx(risk)


@pytest.mark.parametrize("seed", range(5))
def test_no_ranking_of_a_stream_beats_class2(seed):
    prior = naive.random_prior(seed, 4)
    stream, history = np.array([0, 1, 1, 2, 3, 3, 3]), [0, 2]
    losses = [
        theory.loss(prior, stream, np.array(scores)[stream], history)
        for scores in product(range(4), repeat=4)
    ]
    best = theory.class2_scores(prior, stream, history)
    assert theory.loss(prior, stream, best, history) == approx(min(losses))


def test_class2_finds_the_true_pair_in_a_million_records():
    prior, rng = naive.random_prior(3, 5), np.random.default_rng(0)
    stream = rng.choice(5, 1_000_000, p=prior.mixed[1])
    truth = np.array([naive.chance(prior, 1, record) for record in range(5)])
    np.testing.assert_allclose(theory.class2_scores(prior, stream), truth[stream])


def test_a_pair_buried_by_the_history_returns_when_only_it_can_give_the_record():
    prior = Prior([[0.9, 0.1, 0], [0.1, 0.8, 0.1]], [[0.5, 0.5, 0], [0, 0.1, 0.9]], share=0.5)
    history = np.zeros(10_000, dtype=int)
    assert prior.posterior(history).tolist() == [1, 0]
    assert theory.class2_scores(prior, [2], history) == approx([0.9])
    assert theory.class1_posterior(prior, history)[2] == approx(0.9)


@pytest.mark.parametrize(("miss", "false_alarm"), [(1, 1), (5, 1), (1, 2)])
def test_classifiers_take_the_smaller_expected_penalty(miss, false_alarm):
    prior, history, stream = naive.random_prior(4, 6, share=0.4), [1, 2], [0, 0, 0, 1, 2, 3, 4, 5]

    def worth_flagging(record, evidence):
        return (
            sum(
                naive.joint(prior, pair, history, evidence)
                * ((miss + false_alarm) * naive.chance(prior, pair, record) - false_alarm)
                for pair in range(3)
            )
            > 0
        )

    penalties = {"miss": miss, "false_alarm": false_alarm}
    alone = theory.class1_classify(prior, stream, history, **penalties)
    together = theory.class2_classify(prior, stream, history, **penalties)
    assert alone.tolist() == [worth_flagging(record, [record]) for record in stream]
    assert together.tolist() == [worth_flagging(record, stream) for record in stream]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Prior([0.5, 0.6], [0.5, 0.5]), "row 0 of normal adds up to 1.1"),
        (lambda: Prior([np.inf, 0], [0.5, 0.5]), "adds up to inf"),
        (lambda: Prior([0.5, 0.5], [1.5, -0.5]), "interesting holds a negative"),
        (lambda: Prior([0.5, np.nan], [0.5, 0.5]), "missing value"),
        (lambda: Prior([[1], [0.5, 0.5]], [1]), "array of numbers"),
        (lambda: Prior([], []), "must be a distribution"),
        (lambda: Prior([1], [0.5, 0.5]), "shape"),
        (lambda: Prior([[1]] * 2, [[1]] * 3), "shape"),
        (lambda: Prior([1], [1], weights=[1, 1]), "each of the 1 pairs"),
        (lambda: Prior([1], [1], weights=[0]), "not all 0"),
        (lambda: Prior([1], [1], share=1), "share"),
        (lambda: theory.class2_scores(SIMPLE, [2]), "stream holds 2"),
        (lambda: theory.class1_order(SIMPLE, [0.5]), "history holds 0.5"),
        (lambda: theory.class1_order(Prior([1, 0], [0, 1]), [1]), "no pair"),
        (lambda: theory.loss(SIMPLE, [0, 0], [1, 2]), "equal for equal records"),
        (lambda: theory.pair_error(SIMPLE, [1]), "each of the 2 records"),
        (lambda: theory.class1_classify(SIMPLE, [0], miss=-1), "miss"),
        (lambda: theory.bayes_risk(SIMPLE, max, 1000, 1000), "use smaller ones"),
        (lambda: theory.class1_order(naive.random_prior(0, 2001)), "at most 2,000"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
