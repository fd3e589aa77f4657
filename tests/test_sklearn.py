import pickle
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import oddsift
from oddsift.sklearn import OutlierDetector
from tests.worlds import altered, orders

TOO_SHORT = "it fits on fewer than 20 records, with which no p-value could reach 0.05"
EXCLUDED = {
    "check_n_features_in_after_fitting": TOO_SHORT,
    "check_classifier_data_not_an_array": TOO_SHORT,
    "check_fit2d_1feature": TOO_SHORT,
}


@parametrize_with_checks(
    [OutlierDetector()], expected_failed_checks=lambda _: EXCLUDED, xfail_strict=True
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_raw_frames_have_scikit_learns_signs_and_oddsifts_p_values():
    history, batch = orders(2_000, 0), altered(orders(2_000, 1), 5, depot="new", price=1e6)
    detector = make_pipeline(OutlierDetector()).fit(history.to_pandas())
    scored = oddsift.fit(history).score(batch)
    assert np.array_equal(detector.score_samples(batch.to_pandas()), -scored["score"])
    flagged = detector.predict(batch.to_pandas()) == -1
    assert np.array_equal(flagged, scored["p_value"] <= 0.05) and flagged[:5].all()


def test_arrays_in_a_pipeline():
    points = np.random.default_rng(0).normal(size=(500, 3))
    pipeline = make_pipeline(StandardScaler(), OutlierDetector(contamination=0.1))
    assert (pipeline.fit_predict(points) == -1).sum() == 50
    assert pipeline.predict([[0, 0, 0], [9, 9, 9]]).tolist() == [1, -1]
    with pytest.raises(ValueError, match="expecting 3 features"):
        pipeline[-1].predict(points[:, :2])
    with pytest.raises(ValueError, match="contamination"):
        OutlierDetector(contamination=2).fit(points)


def test_a_used_model_goes_to_other_processes():
    model, batch = oddsift.fit(orders(1_000, 0)), orders(200, 1)
    model.watch().add_one(batch.row(0, named=True))
    expected = model.rank(batch)
    assert pickle.loads(pickle.dumps(model)).rank(batch).equals(expected)
    found = joblib.Parallel(n_jobs=2)([joblib.delayed(model.rank)(batch)])
    assert found[0].equals(expected)


def test_threads_share_a_model():
    batches = [orders(300, seed) for seed in range(1, 7)]
    shared, alone = oddsift.fit(orders(1_000, 0)), oddsift.fit(orders(1_000, 0))
    with ThreadPoolExecutor(6) as pool:
        found = list(pool.map(lambda b: (shared.rank(b), shared.scan(b).p_value), batches))
    for batch, (ranked, p_value) in zip(batches, found, strict=True):
        assert ranked.equals(alone.rank(batch)) and p_value == alone.scan(batch).p_value


@pytest.mark.parametrize(("ignore", "columns"), [("x1", 2), (["x1"], 2), (None, 3)])
def test_an_arrays_columns_are_named_as_in_fit(ignore, columns):
    array = np.random.default_rng(0).normal(size=(200, 3))
    assert OutlierDetector(ignore=ignore).fit(array).model_.schema.modelled == columns
