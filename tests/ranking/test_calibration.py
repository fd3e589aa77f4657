import numpy as np

from oddsift.ranking.calibration import Calibration, Tail, Tally


def test_pvalues_count_ties_against_the_record():
    calibration = Calibration(np.array([3.0, 1.0, 2.0, 2.0]))
    assert calibration.pvalues(np.array([0.0, 2.0, 2.5, 9.0])).tolist() == [1, 0.8, 0.4, 0.2]


def test_streamed_qvalues_are_benjamini_and_hochbergs():
    rng = np.random.default_rng(0)
    calibration = Calibration(rng.normal(size=400).round(1))
    scores = np.append(rng.normal(size=270), rng.normal(3, 1, 30))
    tally = Tally(calibration)
    for chunk in np.array_split(scores, 7):
        tally.add(chunk)
    pvalues = calibration.pvalues(scores)
    expected = [
        min(cut * len(pvalues) / np.sum(pvalues <= cut) for cut in pvalues[pvalues >= p])
        for p in pvalues[-40:]
    ]
    np.testing.assert_allclose(tally.qvalues(scores[-40:]), expected)


def test_the_tail_rises_strictly_and_follows_the_pvalue():
    rng = np.random.default_rng(0)
    tail = Tail.of(rng.exponential(size=20_000), rng)
    assert np.all(np.diff(tail.at(np.linspace(-50, 500, 2000))) > 0)
    np.testing.assert_allclose(tail.at(np.array([1.0, 3.0, 5.0])), [1, 3, 5], atol=0.2)
