from itertools import combinations

import numpy as np
import polars as pl
import pytest
from pytest import approx

from oddsift.detectors import (
    INDEPENDENCE,
    UNIFORM,
    Frequentist,
    KOrdered,
    Projected,
    measure_subset,
    search_subsets,
)
from oddsift.evaluation.experiments import crossed_columns, independent_columns
from oddsift.ranking.paper import fit_detector, search
from oddsift.runtime.messages import InputError
from tests.ranking.paper import naive

RELEVANT = ["A1", "A2"]


@pytest.mark.parametrize(
    ("surrogate", "plain", "weighted"), [(UNIFORM, "M1", "M3"), (INDEPENDENCE, "M5", "M7")]
)
def test_measures_equal_the_sum_over_pairs_of_records(surrogate, plain, weighted):
    history = naive.random_table(np.random.default_rng(0), 100)
    for columns in (["a", "c"], ["a", "b", "d"]):
        value = naive.separation(history, columns, surrogate)
        assert measure_subset(history, columns, plain) == approx(value)
        assert measure_subset(history, columns, weighted) == approx(
            np.log(value) + naive.log_likelihood(history, columns)
        )


@pytest.mark.parametrize("exact", [1, 3, 5, 7])
def test_sampled_measures_are_near_the_exact_ones(exact):
    history = crossed_columns().history(1000, np.random.default_rng(0))
    value, estimate = (measure_subset(history, RELEVANT, f"M{n}") for n in (exact, exact + 1))
    assert estimate != value
    assert abs(estimate - value) < 0.05


@pytest.mark.parametrize(
    ("make", "measure"),
    [(independent_columns, "M1"), (crossed_columns, "M1"), (crossed_columns, "M5")],
)
def test_m1_and_m5_choose_the_relevant_columns(make, measure):
    experiment, rng = make(), np.random.default_rng(0)
    for _ in range(20):
        found = search_subsets(experiment.history(1000, rng), measure, sizes=range(1, 6))
        assert len(found) == 31
        assert found["columns"][0].to_list() == RELEVANT


@pytest.mark.parametrize("measure", ["M3", "M4", "M7", "M8"])
def test_weighted_measures_choose_the_relevant_pair(measure):
    history = crossed_columns().history(1000, np.random.default_rng(0))
    assert search_subsets(history, measure, sizes=[2])["columns"][0].to_list() == RELEVANT


def test_the_size_penalty_moves_the_choice():
    history = independent_columns().history(1000, np.random.default_rng(0))
    best = [search_subsets(history, size_penalty=p)["columns"][0] for p in (2, 0, -5)]
    assert [len(columns) for columns in best] == [1, 2, 4]


@pytest.mark.parametrize("measure", ["M1", "M5"])
def test_beam_search_finds_the_exhaustive_best(measure, monkeypatch):
    history = naive.random_table(np.random.default_rng(0), 2000, columns="abcdefghijk")
    history = history.with_columns(k=pl.coalesce("c", "h"))
    exhaustive = search_subsets(history, measure)
    monkeypatch.setattr(search, "MOST_EXHAUSTIVE", 0)
    beam = search_subsets(history, measure)
    assert len(beam) < len(exhaustive)
    assert beam.row(0) == exhaustive.row(0)


def test_a_related_pair_is_found_among_many_plain_columns():
    names = [f"c{index}" for index in range(150)]
    history = naive.random_table(np.random.default_rng(0), 600, columns=names)
    history = history.with_columns(c140=pl.concat([history["c97"][:450], history["c140"][450:]]))
    found = search_subsets(history, "M5", sizes=[2])
    assert found["columns"][0].to_list() == ["c97", "c140"]


def test_context_columns_alone_are_never_a_subset():
    history = naive.random_table(np.random.default_rng(0), 200, columns="abc")
    found = search_subsets(history, context=["a", "b"])["columns"]
    with_c = [{*others, "c"} for size in range(3) for others in combinations("ab", size)]
    assert sorted(map(sorted, found.to_list())) == sorted(map(sorted, with_c))


@pytest.mark.parametrize("make", [independent_columns, crossed_columns])
def test_detectors_on_the_relevant_columns_are_near_the_optimum(make):
    experiment = make()
    normal = naive.normal_of(experiment.history(1000, np.random.default_rng(0)))
    space, optimum = normal.schema.encode(experiment.space()), experiment.optimal_error

    def excess(detector):
        return experiment.error(fit_detector(detector, normal).scores(space)) - optimum

    assert 0 < excess(Projected(RELEVANT)) == excess("projected") < 0.025
    assert excess(KOrdered([Frequentist(), Projected(RELEVANT)])) < 0.025
    assert excess("k-ordered") < 0.03
    assert excess("frequentist") > 0.13
    if make is crossed_columns:
        assert excess(Projected(RELEVANT, INDEPENDENCE)) < 0.03


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"measure": "M9"}, "one of M1, M2"),
        ({"sizes": [0]}, "sizes"),
        ({"sizes": 2}, "sizes"),
        ({"size_penalty": np.nan}, "size_penalty"),
        ({"contxt": ["user"]}, "contxt"),
    ],
)
def test_bad_settings_are_named(keywords, message):
    with pytest.raises(InputError, match=message):
        search_subsets(naive.EXAMPLE_HISTORY, **keywords)


def test_a_bad_seed_is_refused():
    with pytest.raises(InputError, match="seed must be a whole number"):
        measure_subset(pl.DataFrame({"kind": ["a", "b"] * 20}), ["kind"], seed=-1)
