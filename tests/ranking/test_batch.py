import numpy as np
import polars as pl
import pytest

from oddsift.ranking.batch import BatchDetector
from oddsift.ranking.calibration import Tally
from tests.ranking.worlds import encoded, fitted, last_on_top, ranked, sessions, surge, words


@pytest.fixture(scope="module")
def detector():
    return fitted(sessions(3000, 0))


@pytest.fixture(scope="module")
def surged(detector):
    return ranked(detector, pl.concat([sessions(1900, 1), surge(100, 2)]))


def discoveries(batch, scores):
    tally = Tally(batch.calibration)
    tally.add(scores)
    return tally.qvalues(scores) <= 0.1


def test_a_surge_of_ordinary_records_rises_to_the_top(detector, surged):
    batch, records, scores = surged
    assert last_on_top(detector.scores(records), 100) < 0.2
    assert last_on_top(scores, 100) > 0.7
    assert 0.03 < batch.share < 0.12
    assert 0.6 < np.mean(1 / (1 + np.exp(-scores[-100:]))) < 0.95  # the true chance is 100 in 119


def test_evidence_adds_up_to_the_score_and_names_the_surges_columns(surged):
    batch, records, scores = surged
    evidence = batch.parts(records, np.arange(len(records)))
    rest = scores - sum(evidence).sum(axis=0)  # the intercept, which leaving a record out moves
    assert np.ptp(rest) < 0.5 and rest.std() < 0.02 * scores.std()
    assert set(np.argsort(-evidence.batch[:, -100:].mean(axis=1))[:2]) == {2, 3}


def correlated(rows, seed, contrast=0.0):
    """Twenty numbers that move together. The contrast is too slight to show in any one."""
    rng = np.random.default_rng(seed)
    numbers = rng.normal(0, 3, (rows, 1)) + rng.normal(size=(rows, 20))
    return pl.DataFrame(numbers + contrast * (-1) ** np.arange(20))


def test_a_contrast_between_correlated_numbers_is_learned():
    detector = fitted(correlated(3000, 0))
    _, records, scores = ranked(detector, pl.concat([correlated(1900, 1), correlated(100, 2, 0.7)]))
    assert last_on_top(detector.scores(records), 100) < 0.35
    assert last_on_top(scores, 100) > 0.45


def test_what_is_learned_does_not_bury_a_wild_number():
    wild = correlated(8, 3).to_numpy().copy()
    wild[np.arange(8), np.arange(8) // 2] = np.tile([1e3, -1e3], 4)
    for seed in range(3):
        table = pl.concat([correlated(2000, 11 + seed), correlated(100, 22 + seed, 0.7)])
        scores = ranked(fitted(correlated(3000, seed)), pl.concat([table, pl.DataFrame(wild)]))[2]
        assert scores[-8:].min() > np.quantile(scores[:2000], 0.98)


def test_clean_batches_of_many_numbers_get_uniform_pvalues():
    pvalues = []
    for seed in range(20):
        batch, _, scores = ranked(fitted(correlated(400, seed)), correlated(400, 100 + seed))
        pvalues.append(batch.calibration.pvalues(scores))
    assert np.mean(np.array(pvalues) <= 0.01) < 0.015
    assert 0.08 < np.mean(np.array(pvalues) <= 0.1) < 0.12


def test_scores_are_the_same_in_any_chunks_and_on_any_threads(detector, surged, monkeypatch):
    batch, records, scores = surged
    for rows in (np.array([7]), np.arange(1990, 500, -3), np.arange(0)):
        np.testing.assert_allclose(batch.scores(records.take(rows), rows), scores[rows], atol=1e-12)
    positions = np.arange(len(records))
    for threads in "13":
        monkeypatch.setenv("ODDSIFT_THREADS", threads)
        again = BatchDetector.fit(detector, records, positions)
        assert np.array_equal(again.scores(records, positions), scores)


def test_sampled_and_unsampled_records_are_scored_alike(detector):
    records, positions = encoded(detector, sessions(8000, 3)), np.arange(8000)
    batch = BatchDetector.fit(detector, records.take(positions[::2]), positions[::2])
    pvalues = batch.calibration.pvalues(batch.scores(records, positions))
    for half in (pvalues[::2], pvalues[1::2]):
        assert np.mean(half <= 0.1) == pytest.approx(0.1, abs=0.025)


@pytest.mark.parametrize(("rows", "least"), [(5, 0.999), (60, 0.8), (2000, 0.7)])
def test_small_and_clean_batches_keep_the_one_record_order(detector, rows, least):
    batch, records, scores = ranked(detector, sessions(rows, 4))
    ranks = [np.argsort(np.argsort(each)) for each in (scores, detector.scores(records))]
    assert np.corrcoef(ranks)[0, 1] > least
    assert ranks[0][ranks[1] >= 0.99 * (rows - 1)].min() >= 0.95 * (rows - 1)
    assert not discoveries(batch, scores).any()


def test_the_false_discovery_rate_holds_with_useful_power():
    false_shares, powers, low_shares = [], [], []
    for seed in range(30):
        planted = surge(50, 200 + seed).with_columns(pl.col("sent") + 6)
        table = pl.concat([sessions(950, 100 + seed), planted])
        batch, _, scores = ranked(fitted(sessions(1500, seed)), table)
        found = discoveries(batch, scores)
        false_shares.append(found[:950].sum() / max(found.sum(), 1))
        powers.append(found[950:].mean())
        low_shares.append(np.mean(batch.calibration.pvalues(scores[:950]) <= 0.05))
    assert np.mean(false_shares) < 0.12
    assert np.mean(powers) > 0.5
    assert 0.04 < np.mean(low_shares) < 0.056


def test_never_seen_values_of_a_long_tail_are_no_discovery():
    def table(rows, seed):
        file = words("f", np.random.default_rng(seed).zipf(1.3, rows))
        return sessions(rows, seed).with_columns(file=pl.Series(file))

    batch, _, scores = ranked(fitted(table(2000, 0), categorical=["file"]), table(4000, 1))
    assert not discoveries(batch, scores).any()
    assert np.mean(batch.calibration.pvalues(scores) <= 0.1) < 0.125


def test_a_batch_with_more_of_one_context_is_no_discovery():
    table = pl.concat([sessions(1000, 1), sessions(1300, 2).filter(user="u2")])
    history = sessions(9000, 0)
    batch, records, scores = ranked(fitted(history, context=["user"]), table)
    assert np.mean(batch.calibration.pvalues(scores[1000:]) <= 0.1) < 0.14
    assert batch.share < 0.08
    assert not np.array(batch.parts(records, np.arange(len(table))))[:, 0].any()
    assert ranked(fitted(history), table)[0].share > 0.12


def test_a_table_against_itself_lets_no_record_vouch_for_itself():
    odd = sessions(3, 1).with_columns(user=pl.lit("u0"), command=pl.Series(["c2", "c3", "c4"]))
    table = pl.concat([sessions(1000, 0), odd])
    detector = fitted(table)
    records, batch = encoded(detector, table), BatchDetector.of_history(detector)
    scores = batch.scores(records, np.arange(len(table)))
    assert np.all(batch.calibration.pvalues(scores[-3:]) < 0.01)
    assert np.all(detector.scores(records, own=True)[-3:] > detector.scores(records)[-3:] + 0.3)


def test_drift_in_much_of_a_batch_does_not_bury_a_strange_record(detector):
    drifted = sessions(1000, 1).with_columns(site=pl.lit("s3"), port=pl.lit("p7"))
    strange = sessions(4, 2).with_columns(user=pl.lit("u0"), command=pl.lit("c3"))
    batch, _, scores = ranked(detector, pl.concat([sessions(1200, 3), drifted, strange]))
    assert batch.share > 0.4
    assert np.sum(scores >= scores[-4:].min()) < 15
