import datetime

import numpy as np
import polars as pl
import pytest

from oddsift.evaluation.outbreak import Town
from oddsift.normal.normal import Normal
from oddsift.tables import learn_schema


@pytest.fixture(scope="module")
def town():
    return Town()


@pytest.fixture(scope="module")
def history(town):
    return town.history()


def test_a_batch_is_the_two_days_after_ninety_of_history(town, history):
    batch = town.batch(0, release=True).visits
    assert batch.schema == history.schema
    assert history["date"].n_unique() == 90
    days = [history["date"].max() + datetime.timedelta(n) for n in (1, 2)]
    assert batch["date"].unique(maintain_order=True).to_list() == days


def test_the_seed_and_number_fix_the_visits(town):
    visits = town.batch(3, release=True).visits
    assert visits.equals(Town().batch(3, release=True).visits)
    assert not visits.equals(town.batch(4, release=True).visits)
    assert not visits.equals(Town(seed=1).batch(3, release=True).visits)


def test_cases_are_respiratory_local_and_mostly_on_the_second_day(town):
    batches = [town.batch(number, release=True) for number in range(20)]
    assert min(batch.infected.sum() for batch in batches) >= 10
    cases = [batch.visits.filter(batch.infected) for batch in batches]
    together = pl.concat(cases)
    assert (together["prodrome"] == "respiratory").mean() > 0.95
    assert (together["date"] == together["date"].max()).mean() > 0.7
    in_top_five = [c["postcode"].value_counts()["count"].top_k(5).sum() / len(c) for c in cases]
    assert np.mean(in_top_five) > 0.6
    assert not town.batch(0, release=False).infected.any()


def test_the_network_alone_does_about_as_well_as_on_the_slides(town, history):
    normal = Normal.fit(learn_schema(history).encode(history), seed=0)
    scores, precisions = {False: [], True: []}, []
    for number in range(100):
        for release in False, True:
            batch = town.batch(number, release)
            surprise = -normal.log_likelihoods(normal.schema.encode(batch.visits)).sum(axis=0)
            scores[release].append(np.sort(surprise)[-20:].mean())
        ranks = 1 + np.flatnonzero(batch.infected[np.argsort(-surprise)])
        precisions.append(np.mean(np.arange(1, len(ranks) + 1) / ranks))
    assert np.greater.outer(scores[True], scores[False]).mean() == pytest.approx(0.85, abs=0.07)
    assert np.mean(precisions) == pytest.approx(0.48, abs=0.07)
