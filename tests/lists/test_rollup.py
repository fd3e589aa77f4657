import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import oddsift
from oddsift.lists import group_evidence
from oddsift.ranking.calibration import Calibration
from tests.lists.samples import log, with_cells


def group_pvalues(reference, scores):
    """`scores` is groups by records."""
    calibration = Calibration(reference)
    sums = group_evidence.excesses(calibration, scores.ravel()).reshape(scores.shape).sum(axis=1)
    counts = np.full(len(scores), scores.shape[1])
    return group_evidence.weighed(calibration, counts, sums, scores.max(axis=1)).pvalues


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("records", [1, 3, 30, 300, 3_000])
def test_p_values_hold_at_any_number_of_records(records, tied):
    rng = np.random.default_rng(records)
    draw = (
        (lambda size: rng.poisson(2, size) * 1.0) if tied else (lambda size: rng.normal(size=size))
    )
    pvalues = np.concatenate([group_pvalues(draw(2_000), draw((4, records))) for _ in range(300)])
    assert (0.005 if tied else 0.015) < np.mean(pvalues <= 0.05) < 0.065
    assert np.mean(pvalues <= 0.01) < 0.02


def test_habits_do_not_become_significant_by_volume():
    rng = np.random.default_rng(0)
    reference = rng.normal(size=20_000) + rng.normal(0, 0.2, 20_000)
    scores = rng.normal(size=(100, 2_000)) + rng.normal(0, 0.2, (100, 1))
    scores[0] += 2
    pvalues = group_pvalues(reference, scores)
    assert pvalues[0] < 1e-4
    assert np.sum(group_evidence.qvalues(pvalues) <= 0.05) <= 3


@pytest.fixture(scope="module")
def hosts():
    """Host h0 has half of the records, and h1 has a tenth. The history has no such column."""
    names = ["h0"] * 2_000 + ["h1"] * 400 + [f"h{2 + row % 80}" for row in range(1_600)]
    return log(4_000, 5).with_columns(host=pl.Series(names))


def test_one_very_bad_record_among_many_leads(model, hosts):
    ranked = model.rank(with_cells(hosts, [2_222], command="format", bytes=1e7), by="host")
    assert ranked.columns == [
        *("host", "records", "score", "p_value", "q_value", "row", "ticket", "reason")
    ]
    assert ranked["host", "records", "row", "ticket"].row(0) == ("h1", 400, 2_222, "t5-2222")
    assert "format" in ranked["reason"][0]
    assert ranked["records"].sum() == len(hosts)


def test_many_mildly_odd_records_lead_and_the_busiest_does_not(model, hosts):
    table = with_cells(hosts, range(2_400, 4_000, 80), bytes=500.0)
    ((host, reason),) = model.rank(table, by="host", fdr=0.05)["host", "reason"].rows()
    assert host == "h2"
    assert reason.startswith("20 of its 20 records are unusual, against 2.0 expected")


def test_a_quiet_user_is_not_odd_for_being_quiet():
    def table(seed):
        team = np.random.default_rng(seed + 9).choice(list("abc"), 6_000, p=[0.9, 0.08, 0.02])
        return log(6_000, seed).with_columns(team=team)

    ranked = oddsift.fit(table(0), id="ticket").rank(table(1), by="team")
    assert ranked["q_value"].min() > 0.05


@pytest.mark.parametrize("role", [{}, {"context": ["site"]}, {"ignore": ["site"]}, {"id": "site"}])
def test_any_column_can_group(history, batch, role, small_chunks):
    model, table = oddsift.fit(history, **role), with_cells(batch, [3], site=None)
    ranked = model.rank(table, by="Site", values=True)
    assert dict(ranked["site", "records"].rows()) == dict(table["site"].value_counts().rows())
    assert table["site"].gather(ranked["row"]).equals(ranked["site"])
    small_chunks(90)
    assert_frame_equal(model.rank(table, by="site", values=True), ranked, check_exact=True)


def test_a_table_rolls_up_against_itself(hosts):
    table = with_cells(hosts, [2_222], command="format", bytes=1e9)
    ranked = oddsift.rank(table, top=1, by="host", id="ticket")
    assert ranked["host", "row"].rows() == [("h1", 2_222)]


def test_an_unknown_column_is_named(model, batch):
    with pytest.raises(oddsift.InputError, match=r"'sight'.*did you mean 'site'"):
        model.rank(batch, by="sight")
