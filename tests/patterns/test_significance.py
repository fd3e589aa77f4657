import numpy as np
import pytest

from oddsift.patterns.baselines.significance import Design, Null, draw_null

SHUFFLES, PERIODS = (
    Design(["rule", "calibrated", "constrained"], drift) for drift in (False, True)
)


def scores(rng, count):
    """Three searches whose best scores lie on different scales."""
    return rng.gumbel([0, 5, 2], [1, 1.5, 1.2], (count, 3))


@pytest.mark.parametrize(("drift", "replicates"), [(SHUFFLES, 40), (PERIODS, 40), (PERIODS, 10)])
def test_p_values_and_their_tail_are_calibrated(drift, replicates):
    rng = np.random.default_rng(0)
    nulls = [Null(scores(rng, 1)[0], scores(rng, replicates), drift) for _ in range(1500)]
    p_values = np.array([null.p_value(null.observed).value for null in nulls])
    assert 0.02 <= np.mean(p_values <= 0.05) <= 0.065
    assert np.mean(p_values <= 0.005) <= 0.009
    assert p_values.min() > 0


def test_a_tail_that_does_not_fit_gives_a_bound():
    replicates = scores(np.random.default_rng(0), 39)
    replicates[0] = 500
    null = Null(np.full(3, 900.0), replicates, SHUFFLES)
    assert null.p_value(null.observed) == (1 / 40, True)


def test_past_outbreaks_are_left_out():
    replicates = scores(np.random.default_rng(0), 40)
    replicates[:8, 0] = 300
    null = Null(np.array([100.0, 5, 2]), replicates, PERIODS)
    assert null.p_value(null.observed).value < 0.001


@pytest.mark.parametrize(("observed", "drawn"), [(0.0, 20), (40.0, 40)])
def test_drawing_stops_once_the_answer_is_clear(observed, drawn):
    replicates = scores(np.random.default_rng(0), 199)
    null = draw_null(np.full(3, observed), replicates.__getitem__, 199, 0.05, SHUFFLES)
    assert null.drawn == drawn
