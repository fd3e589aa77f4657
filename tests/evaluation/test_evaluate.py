import csv
import json
import pickle
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

import oddsift
from oddsift.cli import app
from oddsift.evaluation import run, trials
from oddsift.evaluation.summary import Sensitivity
from oddsift.patterns.published import agd
from oddsift.report import text_evaluation
from tests import worlds

QUICK = {"batches": 5, "methods": ["network"]}
HOSTILE = "<script>=1</script>\x1b[2J"


def labelled(table):
    """Records of one label have a payment that no other has. Those of the other are ordinary."""
    place = pl.int_range(pl.len()) % 20
    return table.with_columns(
        payment=pl.when(place == 0).then(pl.lit("barter")).otherwise("payment"),
        verdict=place.replace_strict({0: HOSTILE, 1: "whim"}, default="normal"),
    )


@pytest.fixture(scope="module")
def planted():
    return oddsift.evaluate(worlds.orders(1500, 0), batches=10)


def test_planted_groups_are_caught_and_ordinary_batches_are_not(planted):
    smallest = {found.kind: found.smallest for found in planted.kinds}
    assert len(smallest) == 5
    assert smallest["new value"] <= 6
    assert smallest["near copies"] <= 12
    assert planted.alarms <= 2
    assert (planted.batches, planted.batch_rows, planted.history_rows) == (10, 100, 1400)


def test_every_method_is_compared_and_beats_chance(planted):
    methods = {entry.method: entry for entry in planted.methods}
    assert set(methods) == {"default", "fgss", "fgss-constrained", "apd", "agd", "network"}
    for entry in methods.values():
        assert entry.error.low <= entry.error.value <= entry.error.high < 0.5
    assert methods["default"].average_precision.value > methods["network"].average_precision.value


def test_labels_never_reach_the_model(tmp_path, capsys):
    """Or the label that means nothing would be caught, as a new value."""
    labelled(worlds.orders(1500, 1)).write_csv(table := tmp_path / "t.csv")
    report = tmp_path / "r.html"
    line = ["evaluate", table, "--label", "verdict", "--ignore", "Verdict", "--batches", 8]
    assert app.run([*map(str, line), "--methods", "apd", "--report", str(report)]) == 0
    text = " ".join(capsys.readouterr().out.split())
    assert text.startswith("Partly. In a batch of 100 records, a scan would catch a group of")
    assert "often miss verdict = whim (even 25 records)" in text
    assert "\x1b" not in text
    page = report.read_text()
    assert "<script>=1" not in page and "&lt;script&gt;=1" in page
    assert page.count("<polyline") == 6


def test_periods_are_held_out_in_order_and_labelled_records_join_them():
    table = labelled(worlds.days(22, rows=100)).filter(pl.col("verdict") != "whim")
    result = oddsift.evaluate(table, "verdict", **QUICK)
    assert (result.time, result.every, result.batches) == ("date", "1d", 5)
    assert result.kinds[0].smallest <= 12
    assert "last 5 whole periods of 1 day by 'date'" in text_evaluation.procedure(result)[0]
    assert not text_evaluation.caveat(result)
    assert "do not follow 'date'" in text_evaluation.caveat(replace(result, every=None))


def test_a_refusal_is_reported_and_a_detector_is_compared(monkeypatch, tmp_path):
    monkeypatch.setattr(agd, "MOST_ROWS", 10)
    table = worlds.orders(400, 2)[["region", "depot"]]
    result = oddsift.evaluate(table, batches=5, methods="agd", detector="frequentist")
    _, refused, detector = result.methods
    assert refused.roc is None and "at most 10 records" in refused.refusal
    assert detector.error.value < 0.5
    assert result.figures.filter(method="agd")["note"].to_list() == [refused.refusal] * 3
    result.to_html(tmp_path / "r.html")
    assert "at most 10 records" in (tmp_path / "r.html").read_text()


def test_pickled_trials_and_any_thread_count_give_the_same_result(monkeypatch, tmp_path, capsys):
    worlds.orders(300, 3)[["region", "price"]].write_csv(table := tmp_path / "t.csv")
    monkeypatch.setenv("ODDSIFT_THREADS", "3")
    line = ["evaluate", str(table), "--batches", "5", "--methods", "network"]
    assert app.run([*line, "--format", "json"]) == 0

    def copied(value):
        return pickle.loads(pickle.dumps(value))

    monkeypatch.setattr(run, "run_trial", lambda *job: copied(trials.run_trial(*copied(job))))
    monkeypatch.setenv("ODDSIFT_THREADS", "1")
    assert json.loads(capsys.readouterr().out) == json.loads(
        oddsift.evaluate(table, **QUICK).to_json()
    )


def test_the_csv_holds_the_figures(planted, monkeypatch, tmp_path):
    monkeypatch.setattr(oddsift, "evaluate", lambda *_, **__: planted, raising=False)
    (table := tmp_path / "t.csv").write_text("a\n1\n")
    assert app.run(["evaluate", str(table), "-o", str(table)]) == 2
    assert app.run(["evaluate", str(table), "-o", str(tmp_path / "out.csv")]) == 0
    lines = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    areas = {line["method"]: float(line["value"]) for line in lines if line["measure"] == "roc"}
    assert areas == {entry.method: entry.roc.value for entry in planted.methods}


def test_an_alert_about_other_records_is_no_catch():
    def result(*groups):
        return SimpleNamespace(patterns=[SimpleNamespace(rows=tuple(rows)) for rows in groups])

    group = np.arange(100) < 10
    assert trials.is_caught(result(range(50, 60), range(5, 15)), group)
    assert not trials.is_caught(result((), range(50, 60), range(80)), group)


@pytest.mark.parametrize(
    ("least", "alarms", "answer"),
    [
        ([3, 6, 6, None], 2, "Yes. In a batch of 100 records, a scan would catch a group of 6."),
        (
            [3, 6, 12, None],
            4,
            "Partly. In a batch of 100 records, a scan would catch a group of 12.",
        ),
        (
            [3, 3, None, None],
            0,
            "No. In a batch of 100 records, a scan would often miss a group of 12.",
        ),
    ],
)
def test_the_answer_follows_the_figures(planted, least, alarms, answer):
    kinds = (Sensitivity.of("kind", "", (3, 6, 12), least),)
    assert text_evaluation.verdict(replace(planted, kinds=kinds, alarms=alarms)) == answer


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"label": "nothing"}, "`label` names the column 'nothing'"),
        ({"label": "price"}, "may have 200 at most"),
        ({"label": "same"}, "must mark at least 3"),
        ({"label": "seller"}, "too short to evaluate"),
        ({"label": "payment", "normal": "gold"}, "`normal` is 'gold'"),
        ({"label": "payment", "context": ["payment"]}, "no role in the model"),
        ({"normal": "card"}, "name that as `label`"),
        ({"methods": ["forest"]}, "not 'forest'"),
        ({"methods": None}, "not None"),
        ({"every": "1d"}, "needs a time column"),
        ({"every": "1d", "batch_rows": 50}, "not both"),
        ({"batch_rows": 201}, "at most half"),
        ({"batch_rows": 2.5}, "batch_rows must be"),
        ({"batches": 10**6}, "at most 1,000"),
        ({"level": 0}, "level must be"),
        ({"detector": "best"}, "'best'"),
    ],
)
def test_a_fault_is_named(settings, cause):
    with pytest.raises(oddsift.InputError, match=cause):
        oddsift.evaluate(worlds.orders(400, 0).with_columns(same=0), **settings)
