from datetime import timedelta

import numpy as np
import polars as pl
import pytest

import oddsift
from oddsift.patterns.baselines.departures import departures
from oddsift.patterns.baselines.periods import DAY, HOUR, past_periods
from tests.worlds import FIRST_DAY, altered, day, days, orders


@pytest.fixture(scope="module")
def history():
    return days(42)


@pytest.fixture(scope="module")
def model(history):
    return oddsift.fit(history)


def rules(result):
    return [pattern.rule for pattern in result.patterns]


def test_days_that_differ_as_usual_seldom_alert():
    alerts = [
        oddsift.fit(days(28, 150, seed)).scan(day(28 + seed % 7, 150, seed)).p_value <= 0.05
        for seed in range(40)
    ]
    assert sum(alerts) <= 5


def test_bad_weather_does_not_hide_a_new_route(model):
    batch = altered(altered(day(42), 100, late=True).reverse(), 12, region="r0", depot="d9")
    (route,) = [p for p in model.scan(batch).patterns if "depot" in p.columns]
    assert route.rows == tuple(range(12))


def test_past_outbreaks_do_not_hide_the_next(history):
    def outbreak(table):
        return altered(table, 40, payment="gift", product="p9")

    past = [outbreak(day(k)) if 20 <= k < 27 else day(k) for k in range(42)]
    (pattern,) = oddsift.fit(pl.concat(past)).scan(outbreak(day(42))).patterns
    assert set(pattern.rows) >= set(range(40))
    assert pattern.expected < 3


def test_half_the_usual_records(model):
    (pattern,) = model.scan(day(42)[:150]).patterns
    assert (pattern.kind, pattern.rows, pattern.observed) == ("volume", (), 150)
    assert pattern.expected == pytest.approx(300, rel=0.1)
    assert pattern.rule.endswith("fewer records than usual")


def test_a_quiet_weekend_is_ordinary(model):
    assert not model.scan(day(47)).patterns


def test_a_site_gone_silent(model):
    assert "seller = s5 has stopped" in rules(model.scan(day(42).filter(pl.col("seller") != "s5")))


def test_a_large_silence_blames_no_other_value(model):
    (pattern,) = model.scan(day(42).filter(pl.col("payment") != "cash")).patterns
    assert pattern.rule == "payment = cash has stopped"
    assert pattern.expected == pytest.approx(90, rel=0.2)


def test_the_second_weekend_is_no_finding():
    assert not oddsift.fit(days(12)).scan(day(12)).patterns


@pytest.mark.parametrize("step", ["1w", "1mo"])
def test_weekly_and_monthly_stamps(step):
    dates = pl.datetime_range(FIRST_DAY, FIRST_DAY + timedelta(days=1500), step, eager=True)
    stamped = [orders(100, k).with_columns(date=pl.lit(date)) for k, date in enumerate(dates[:42])]
    result = oddsift.fit(pl.concat(stamped[:39])).scan(pl.concat(stamped[39:]), level=0.01)
    assert (result.past_periods, result.patterns) == (13, ())


def test_records_at_an_odd_hour():
    def in_office_hours(table, seed):
        minutes = np.random.default_rng(seed).integers(8 * 60, 18 * 60, len(table))
        return table.with_columns(pl.col("date") + pl.duration(minutes=pl.Series(minutes)))

    batch = altered(in_office_hours(day(42), 1), 25, date=FIRST_DAY + timedelta(days=42, hours=3))
    (pattern,) = oddsift.fit(in_office_hours(days(42), 0)).scan(batch).patterns
    assert (pattern.columns, pattern.rows) == (("hour",), tuple(range(25)))


def test_a_part_day_is_compared_with_the_same_hours():
    def clocked(table, seed):
        seconds = np.random.default_rng(seed).integers(86_400, size=len(table))
        return table.with_columns(pl.col("date") + pl.duration(seconds=pl.Series(seconds)))

    morning = clocked(day(42), 1).filter(pl.col("date").dt.hour() < 9)
    result = oddsift.fit(clocked(days(42), 0)).scan(morning)
    assert (result.past_periods, result.patterns) == (42, ())


@pytest.mark.parametrize("days_early", [1, 3, 20_000])
def test_a_few_stray_dates_do_not_stretch_the_batch(model, days_early):
    batch = day(42)
    result = model.scan(altered(batch, 2, date=batch["date"][0] - timedelta(days=days_early)))
    assert (result.past_periods, result.patterns) == (42, ())


def test_columns_that_restate_the_date_are_no_finding():
    def spelled_out(table):
        return table.with_columns(
            month=pl.col("date").dt.strftime("%B"), day=pl.col("date").dt.day()
        )

    assert not oddsift.fit(spelled_out(days(31))).scan(spelled_out(day(31))).patterns


def test_too_few_periods_are_told(caplog):
    result = oddsift.fit(days(3)).scan(day(3))
    assert result.past_periods == 0
    assert "3 periods" in result.caveat
    assert result.caveat in caplog.text


def test_a_gap_between_history_and_batch(model):
    later = day(42).with_columns(pl.col("date") + timedelta(weeks=30))
    assert model.scan(later).past_periods == 42


def test_periods_keep_empty_weekends_and_drop_cut_off_ones():
    hours = np.arange(12, 20 * 24)
    history = hours[hours // 24 % 7 < 5] * HOUR
    periods = past_periods(history, (20 * 24 + np.arange(24)) * HOUR, None, steps=False)
    assert periods.past == 18
    assert (periods.of_history[history < DAY] == -1).all()
    assert (np.bincount(periods.of_history[history >= DAY], minlength=19) == 0).sum() == 1 + 4


def test_departures_of_steady_counts_are_a_likelihood_ratio():
    counts = np.array([[30.0] + [10.0] * 20])
    (score,), (expected,) = departures(counts, np.ones(21), np.zeros(21, int), 0)
    rate = 230 / 21
    assert expected == 10
    assert score == pytest.approx(30 * np.log(30 / rate) + 200 * np.log(10 / rate))


def test_departures_allow_for_each_rows_own_spread():
    rng = np.random.default_rng(0)
    counts = rng.poisson(50 * rng.gamma([[1000], [8]], [[1 / 1000], [1 / 8]], (2, 57))).astype(
        float
    )
    counts[:, 0] = 90
    steady, swinging = departures(counts, np.ones(57), np.zeros(57, int), 0).scores
    assert steady > 8 > 3 > swinging


def test_a_sparse_count_has_no_weekly_shape():
    counts = np.zeros((1, 43))
    counts[0, [0, 5]] = 8, 1
    with_weekdays, without = (
        departures(counts, np.ones(43), slots, 0).scores
        for slots in (np.arange(43) % 7, np.zeros(43, int))
    )
    assert with_weekdays == pytest.approx(without)


def test_a_tiny_day_silences_no_common_value():
    def visits(day_number, others):
        outcome = ["released"] * (5 - others) + ["admitted"] * others
        return pl.DataFrame({"date": FIRST_DAY + timedelta(day_number), "outcome": outcome})

    model = oddsift.fit(pl.concat([visits(k, k % 5 == 0) for k in range(42)]))
    found = model.scan(visits(42, 2)[2:], level=1).patterns
    assert all(pattern.expected <= 5 for pattern in found)
