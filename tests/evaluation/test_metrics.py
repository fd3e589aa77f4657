import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as reference

from oddsift.evaluation import contest, metrics


@pytest.fixture(params=[1, 3, 20, 10**6], ids=lambda levels: f"{levels} levels")
def scored(request):
    rng = np.random.default_rng(request.param)
    marked = rng.random(200) < 0.2
    return marked, np.floor((rng.random(200) + 0.4 * marked) / 1.4 * request.param)


def test_areas_equal_scikit_learns(scored):
    assert metrics.roc_area(*scored) == pytest.approx(reference.roc_auc_score(*scored))
    expected = reference.average_precision_score(*scored)
    assert metrics.average_precision(*scored) == pytest.approx(expected)


def test_curves_equal_scikit_learns(scored):
    false_rates, true_rates, _ = reference.roc_curve(*scored, drop_intermediate=False)
    np.testing.assert_allclose(metrics.roc_curve(*scored), [false_rates, true_rates])
    precision, recall, _ = reference.precision_recall_curve(*scored)
    shortest = [precision[recall >= wanted - 1e-9][-1] for wanted in metrics.RECALLS]
    np.testing.assert_allclose(metrics.precisions(*scored), shortest)


def test_the_error_counts_pairs_as_the_paper_does(scored):
    marked, scores = scored
    gaps = scores[marked, None] - scores[~marked]
    by_pairs = (gaps < 0).mean() + (gaps == 0).mean() / 2
    assert contest.retrieval(marked, scores).error == pytest.approx(by_pairs)


@pytest.mark.parametrize("count", [0, 1, 17, 40])
def test_shares_equal_scipys(count):
    test = stats.binomtest(count, 40, 0.05, alternative="greater")
    assert metrics.chance_of_as_many(count, 40, 0.05) == pytest.approx(test.pvalue)
    found = metrics.share_estimate(count, 40)
    expected = stats.binomtest(count, 40).proportion_ci(method="wilson")
    assert (found.low, found.high) == pytest.approx(tuple(expected), abs=1e-6)


@pytest.mark.parametrize("shift", [0, 1, 3.5])
def test_the_interval_of_an_area_covers_the_truth(shift):
    rng, marked = np.random.default_rng(0), np.arange(80) < 40
    found = [metrics.area_estimate(marked, rng.normal(shift * marked)) for _ in range(300)]
    truth = stats.norm.cdf(shift / np.sqrt(2))
    assert np.mean([e.low <= truth <= e.high for e in found]) >= 0.92
    assert 0.03 < np.mean([e.high - e.low for e in found]) < 0.26


def test_the_interval_of_a_mean_covers_the_truth():
    rng = np.random.default_rng(0)
    found = [metrics.mean_estimate(rng.beta(4, 1, 40)) for _ in range(300)]
    assert 0.9 <= np.mean([e.low <= 0.8 <= e.high for e in found]) <= 0.98
