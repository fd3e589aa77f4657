import json
import pickle
from datetime import date, datetime

import numpy as np
import polars as pl
import pytest

import oddsift
from oddsift.monitoring import run
from oddsift.monitoring.calendar import Span, moment_of
from oddsift.monitoring.signature import Signature, Trait
from oddsift.monitoring.tracks import LEAST_MATCH, Track
from oddsift.tables import learn_schema
from tests.monitoring.logs import SETTINGS, day, during, planted, story, visits


def monitor(frame, **settings):
    return oddsift.monitor(frame, **SETTINGS | {"until": "end"} | settings)


def test_an_outbreak_is_new_then_continuing_then_ended():
    frame = planted(visits(25), 21, 23, code="z").sample(fraction=1, shuffle=True, seed=0)
    result = monitor(frame)
    assert story(result) == [(21, 1, "new"), (22, 1, "continuing"), (23, 1, "ended")]
    (alert,) = result.alerts
    truth = frame.with_row_index().filter(during(21, 22), code="z")["index"].to_list()
    assert sorted(alert.rows) == sorted(alert.pattern.rows) == truth
    assert alert.chance.endswith("days") and alert.chance in alert.text
    assert result.timeline["new"].to_list() == [0, 1, 0, 0, 0]
    assert result.findings["alert"].to_list() == [True, False, False]
    assert json.loads(result.to_json())["alerts"][0]["rows"] == list(alert.rows)


@pytest.mark.parametrize("change", [{"code": "z"}, {"wait": 70.0}, {"wait": None}])
def test_a_lasting_change_alerts_once(change):
    result = monitor(planted(visits(28), 20, 99, **change), history=14)
    assert len(result.alerts) == 1
    assert [status for _, _, status in story(result)] == ["new", *["continuing"] * 6, "ended"]
    assert "counts as usual" in result.findings["text"][-1]


def test_patterns_that_share_a_value_keep_their_own_identities():
    frame = planted(visits(24), 21, 22, site="north", code="y")
    result = monitor(planted(frame, 22, 24, site="north", code="z"))
    assert story(result) == [
        (21, 1, "new"),
        (22, 2, "new"),
        (22, 1, "ended"),
        (23, 2, "continuing"),
    ]


def test_identity_does_not_rest_on_the_text_of_the_rule():
    frame = visits(23)
    hit = during(21, 23) & (pl.int_range(pl.len()) % 4 == 0)
    result = monitor(frame.with_columns(pl.col("wait") + 40 * hit))
    assert story(result) == [(21, 1, "new"), (22, 1, "continuing")]
    assert result.findings["rule"].n_unique() == 2


def test_a_mild_pattern_does_not_hide_a_severe_one():
    frame = planted(visits(23), 20, 22, one_in=16, code="z")
    result = monitor(planted(frame, 22, 23, one_in=2, offset=1, code="z"))
    assert [alert.period for alert in result.alerts] == ["2024-01-21", "2024-01-23"]


def test_a_pattern_outlasts_periods_too_small_to_show_it():
    frame = planted(visits(24), 20, 24, code="z").filter(~during(21, 23))
    findings = monitor(frame).findings.filter(kind="group")
    assert findings["status"].to_list() == ["new", "continuing"]


def test_a_broad_signature_does_not_claim_an_unrelated_group():
    signature = Signature((Trait("site", ("north", "south", "east")),), (1.0,), 1.0, usual=0.75)
    track = Track(1, 0, "group", "", False, signature, (), 160)
    records = learn_schema(visits(1)).encode(visits(1))
    unrelated = oddsift.Pattern(tuple(range(90)), ("wait",), "", 90, 9.0, 1.0, 0.01)
    assert track.match(unrelated, signature, track.sighting(1, records)) < LEAST_MATCH


def test_a_fall_does_not_hide_a_halt():
    frame = visits(22).filter(~during(20, 22) | (pl.int_range(pl.len()) % 2 == 0))
    result = monitor(frame, until=day(23))
    assert [alert.period for alert in result.alerts] == ["2024-01-21", "2024-01-23"]


def test_a_last_period_said_to_be_whole_is_scanned_however_small():
    frame = visits(21)[: len(visits(20)) + 3]
    assert monitor(frame).alerts[0].observed == 3


def test_days_that_are_always_empty_are_no_finding():
    assert not monitor(
        visits(28).filter(pl.col("at").dt.weekday() < 6), start=day(26), until=day(28)
    ).alerts


def test_empty_periods_are_one_finding():
    result = monitor(visits(24).filter(~during(21, 23)))
    assert story(result) == [(21, 1, "new"), (22, 1, "continuing"), (23, 1, "ended")]
    assert result.alerts[0].rule == "no records at all"


def test_until_shows_a_feed_that_has_stopped():
    assert monitor(visits(21), until=day(22)).alerts[0].rule == "no records at all"


def test_a_silent_site_is_followed():
    frame = visits(24).filter(~during(21, 23) | (pl.col("site") != "east"))
    silences = monitor(frame).findings.filter(kind="silence")
    assert silences["status"].to_list() == ["new", "continuing", "ended"]


def test_a_known_pattern_is_named_and_raises_no_alert():
    frame = planted(visits(22), 21, 22, site="north", code="z")
    examples = planted(visits(1), 0, 1, site="north", code="z").filter(code="z")
    result = monitor(frame, known={"drill": examples})
    (known,) = result.periods[-1].known
    assert not result.alerts and known.name == "drill"
    assert set(frame[list(known.rows)]["code"]) == {"z"}


def test_later_records_change_nothing():
    frame = planted(visits(25), 21, 22, code="z").with_columns(pl.col("wait").cast(pl.String))
    frame = planted(frame, 23, 25, one_in=1, wait="unknown", site="moved")
    assert monitor(frame).periods[:3] == monitor(frame.filter(during(0, 23))).periods


def test_jobs_can_be_sent_elsewhere_and_threads_change_nothing(monkeypatch):
    frame = planted(visits(23), 21, 23, code="z")
    monkeypatch.setenv("ODDSIFT_THREADS", "3")
    threaded = monitor(frame)
    scan_period = run.scan_period

    def sent(value):
        return pickle.loads(pickle.dumps(value))

    monkeypatch.setenv("ODDSIFT_THREADS", "1")
    monkeypatch.setattr(run, "scan_period", lambda *a: sent(sent(scan_period)(*sent(a))))
    assert monitor(frame).to_json() == threaded.to_json()


@pytest.mark.parametrize("clock", [True, False])
def test_an_incomplete_last_period_raises_no_alert(clock):
    result = monitor(visits(22, clock)[:-110], until=None)
    assert not result.alerts and not result.periods[-1].complete
    assert (result.periods[-1].p_value is not None) == clock
    assert "fewer" in monitor(visits(22, clock)[:-110]).alerts[0].rule


def test_a_wrong_date_closes_no_periods():
    frame = visits(22)
    strays = frame[:2].with_columns(at=pl.Series([datetime(1900, 1, 1), datetime(2099, 1, 1)]))
    result = monitor(pl.concat([frame, strays]), until=None, start=None)
    assert result.timeline["period"][[0, -1]].to_list() == ["2024-01-15", "2024-01-22"]
    assert any("wait for a later run: 1" in notice for notice in result.notices)


def test_notices_come_once_and_name_rows_of_the_input(caplog):
    frame = visits(23).with_columns(pl.col("wait").cast(pl.String), empty=None)
    row = len(visits(20)) + 5
    frame[row, "wait"], frame[3, "at"] = "soon", None
    result = monitor(frame, time=None)
    assert caplog.messages == list(result.notices)
    for words in ("no time", "left out of the model", f"row {row}: 'soon'", "taken as the time"):
        assert sum(words in message for message in caplog.messages) == 1


def test_a_table_too_short_to_scan_says_so():
    result = oddsift.monitor(visits(5))
    assert result.timeline.is_empty() and result.findings.is_empty()
    assert any("no period was scanned" in notice for notice in result.notices)


def test_hours_are_compared_with_the_same_hour_of_other_days():
    frame = visits(21, each=1_200)
    frame = frame.filter(~pl.col("at").is_between(day(20).replace(hour=6), day(20).replace(hour=9)))
    result = monitor(frame, every="3h", until="2024-01-21 12:00")
    assert [(a.period, a.rule) for a in result.alerts] == [
        ("2024-01-21 06:00", "no records at all")
    ]


@pytest.mark.parametrize(
    ("every", "label", "stop"),
    [
        ("15m", "2024-02-29 13:30", "2024-02-29 13:45"),
        ("6 hours", "2024-02-29 12:00", "2024-02-29 18:00"),
        ("day", "2024-02-29", "2024-03-01"),
        ("1w", "2024-02-26", "2024-03-04"),
        ("weekly", "2024-02-26", "2024-03-04"),
        ("1mo", "2024-02", "2024-03-01"),
        ("1q", "2024-01", "2024-04-01"),
        ("1y", "2024", "2025-01-01"),
    ],
)
def test_periods_follow_the_calendar(every, label, stop):
    span = Span.parse("every", every)
    period = span.period_of(moment_of("time", "2024-02-29 13:44"))
    assert span.label(period) == label
    assert span.window(period).stop == np.datetime64(stop, "us").astype(np.int64)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"every": "often"}, "every must be"),
        ({"every": "0d"}, "every must be"),
        ({"every": "1m"}, "a month is '1mo'"),
        ({"history": "1h"}, "at least one period"),
        ({"history": 0}, "history must be"),
        ({"start": "soon"}, "start must be"),
        ({"start": object()}, "start must be"),
        ({"until": date(9000, 1, 1)}, "future"),
        ({"time": "when"}, "'when'"),
        ({"time": "site"}, "does not hold dates"),
        ({"level": 2}, "level"),
        ({"known": ["drill"]}, "known must map"),
        ({"state": "."}, "must be a file"),
    ],
)
def test_bad_settings_are_named(settings, words):
    with pytest.raises(oddsift.InputError, match=words):
        monitor(visits(3, clock=False), **settings)


def test_too_many_periods_are_refused():
    with pytest.raises(oddsift.InputError, match="the limit is"):
        monitor(visits(23), every="1s")


def test_a_small_groups_signature_holds_the_group_and_not_the_history():
    schema = learn_schema(visits(5))
    batch = schema.encode(visits(1)[:3].with_columns(wait=pl.Series([31.0, 33.0, 36.0])))
    pattern = oddsift.Pattern((0, 1, 2), ("wait",), "", 3, 0.5, 1.0, 0.01)
    signature = Signature.of_group(pattern, batch, history := schema.encode(visits(5)))
    assert signature.of_each(batch).all()
    assert signature.usual == pytest.approx(signature.of_each(history).mean())
    assert signature.usual < 0.5


def test_a_site_that_half_recovers_is_not_said_to_have_stopped():
    east = pl.col("site") == "east"
    gone = east & (during(21, 22) | during(22, 23) & (pl.int_range(pl.len()) % 5 > 1))
    silences = monitor(visits(23).filter(~gone)).findings.filter(kind="silence")
    assert silences["status"].to_list() == ["new", "continuing"]
    assert silences["rule"][1] == "a fall in records with site = east"


def test_only_the_last_history_tells_how_columns_are_read():
    frame = visits(24).with_columns(note=pl.when(during(21, 99)).then(pl.col("code")))
    assert not any("left out" in notice for notice in monitor(frame).notices)
