import subprocess
import sys
from datetime import timedelta

import polars as pl
import pytest

import oddsift
from oddsift.monitoring import run
from tests.monitoring.logs import SETTINGS, day, during, planted, visits

# Stops at the given point, says so, and waits to be killed.
STALLING = """
import sys, oddsift
from oddsift.monitoring import state

def stall(*_):
    print("stalled", flush=True)
    sys.stdin.read()

if sys.argv[3] == "between periods":
    save = state.State.save
    state.State.save = lambda *arguments: stall(save(*arguments))
oddsift.monitor(sys.argv[1], state=sys.argv[2], deliver=stall, **{settings})
"""


@pytest.fixture(scope="module")
def frame():
    return planted(planted(visits(25), 21, 23, code="z"), 24, 25, wait=90.0)


@pytest.fixture(scope="module")
def at_once(frame):
    return oddsift.monitor(frame, **SETTINGS)


@pytest.fixture
def monitor(tmp_path):
    def with_state(table, **settings):
        return oddsift.monitor(table, state=tmp_path / "state", **SETTINGS | settings)

    return with_state


def test_runs_at_any_hour_give_one_timeline_and_each_alert_once(frame, at_once, monitor):
    alerts = []
    for hours in (12, 42, 46, 80, 115, 120):
        result = monitor(frame.filter(pl.col("at") < day(20) + timedelta(hours=hours)))
        alerts += [(hours, alert.period) for alert in result.alerts]
    assert result.periods == at_once.periods
    assert alerts == [(42, "2024-01-22"), (115, "2024-01-25")]


def test_a_rerun_scans_only_what_is_new(frame, monitor, monkeypatch):
    monitor(frame, until=day(24))
    scanned, scan_period = [], run.scan_period
    monkeypatch.setattr(run, "scan_period", lambda *a: scanned.append(a[1]) or scan_period(*a))
    result = monitor(frame, until="end")
    assert (len(scanned), result.fresh, len(result.alerts)) == (1, 1, 1)
    result = monitor(frame, until="end")
    assert (len(scanned), result.fresh, result.alerts) == (1, 0, ())


def test_records_that_complete_a_date_are_scanned(monitor):
    whole = visits(22, clock=False)
    assert not monitor(whole[:-100]).alerts
    whole[list(range(len(whole) - 40, len(whole))), "code"] = "z"
    assert [alert.observed for alert in monitor(whole).alerts] == [40]


def test_recent_records_do_if_they_cover_the_history(frame, monitor):
    monitor(frame.filter(during(0, 23)), until="end")
    with pytest.raises(oddsift.InputError, match="pass all from 2024-01-04 on"):
        monitor(frame.filter(during(23, 25)))
    recent = frame.filter(during(3, 25))
    result = monitor(recent)
    assert [alert.period for alert in result.alerts] == ["2024-01-25"]
    assert set(recent[list(result.periods[1].findings[0].rows)]["code"]) == {"z"}


def test_rows_are_not_given_for_records_that_have_moved(frame, monitor):
    monitor(frame, until=day(22))
    assert monitor(frame.reverse(), until=day(22)).periods[1].findings[0].rows == ()


def test_late_records_are_counted_once(monitor):
    frame = visits(22)
    monitor(frame, until="end")
    late = pl.concat([frame, frame.filter(during(20, 21))[:7]])
    assert any("7, the first for 2024-01-21" in n for n in monitor(late, until="end").notices)
    assert not monitor(late, until="end").notices


def test_a_failed_delivery_is_made_good(frame, at_once, monitor):
    def broken(_):
        raise BrokenPipeError

    with pytest.raises(BrokenPipeError):
        monitor(frame, deliver=broken)
    assert monitor(frame).alerts == at_once.alerts


@pytest.mark.parametrize("point", ["between periods", "before delivery"])
def test_a_kill_loses_nothing_and_a_second_run_is_kept_out(
    point, frame, at_once, monitor, tmp_path, monkeypatch
):
    monkeypatch.setenv("ODDSIFT_THREADS", "1")
    frame.write_parquet(table := tmp_path / "visits.parquet")
    script = STALLING.format(settings=SETTINGS)
    command = [sys.executable, "-c", script, table, tmp_path / "state", point]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        try:
            assert child.stdout.readline().strip() == b"stalled"
            with pytest.raises(oddsift.InputError, match="another run"):
                monitor(table)
        finally:
            child.kill()
    assert (tmp_path / "state").exists()
    result = monitor(table)
    assert (result.periods, result.alerts) == (at_once.periods, at_once.alerts)
    assert len(result.alerts) == 2 and not monitor(table).alerts


def test_other_settings_tables_and_files_are_refused(monitor, tmp_path):
    frame = visits(21)
    monitor(frame, until="end")
    stored = (tmp_path / "state").read_bytes()
    for name, value in {"level": 0.1, "every": "2d", "ignore": ["site"], "history": 9}.items():
        with pytest.raises(oddsift.InputError, match=f"was made with {name}="):
            monitor(frame, **{name: value})
    with pytest.raises(oddsift.InputError, match="other columns"):
        monitor(frame.select("at", a="site", b="code"))
    assert (tmp_path / "state").read_bytes() == stored
    for content, words in [(stored[:-40], "damaged"), (b"a,b\n", "not an oddsift monitor state")]:
        (tmp_path / "state").write_bytes(content)
        with pytest.raises(oddsift.InputError, match=words):
            monitor(frame)
        assert (tmp_path / "state").read_bytes() == content
