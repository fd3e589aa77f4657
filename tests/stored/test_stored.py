import shutil
from pathlib import Path

import pytest

import oddsift
from tests.stored.samples import OUTBREAK_DAY, batch, monitored, sales


@pytest.fixture(params=sorted(Path(__file__).parent.glob("format-*")), ids=lambda path: path.name)
def folder(request):
    return request.param


def test_a_model_keeps_its_counts_known_patterns_and_verdicts(folder):
    model = oddsift.load(folder / "model.oddsift")
    counts = model.explain(batch(), 0).filter(column="payment")
    assert counts["count", "out_of"].row(0) == (0, 1_200)
    assert model.verdicts["verdict", "records"].rows() == [("normal", 10), ("interesting", 1)]
    result = model.scan(batch())
    known = {recurrence.name: list(recurrence.rows) for recurrence in result.known}
    assert known == {"refunds": list(range(10)), "barters": list(range(10, 20))}
    assert not result.patterns


def test_a_model_keeps_its_published_detector(folder):
    stored = oddsift.load(folder / "paper.oddsift")
    fresh = oddsift.fit(sales(0, 20), time="date", id="ticket", detector="k-ordered")
    assert stored.rank(batch(), top=20)["row"].equals(fresh.rank(batch(), top=20)["row"])


def test_a_file_of_verdicts_is_read(folder):
    taught = oddsift.fit(sales(0, 20), time="date", id="ticket").feedback(folder / "verdicts.csv")
    assert taught.verdicts["verdict", "records"].rows() == [("normal", 10), ("interesting", 1)]


def test_a_monitor_resumes_and_repeats_no_alert(folder, tmp_path):
    result = monitored(OUTBREAK_DAY + 2, shutil.copy(folder / "monitor.state", tmp_path))
    assert (result.fresh, list(result.alerts)) == (1, [])
    assert result.findings["status"].to_list() == ["new", "continuing"]
    assert set(result.findings["rule"]) == {"payment = voucher"}
