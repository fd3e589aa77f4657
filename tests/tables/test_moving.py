"""Columns that time alone makes new, and their look-alikes that must stay in the model."""

from datetime import timedelta

import numpy as np
import polars as pl
import pytest

import oddsift
from oddsift.tables import Options, Role, learn_schema

TIME, ROW = pl.col("time"), pl.int_range(pl.len())


def events(days=90, rows=3000):
    rng = np.random.default_rng(0)
    seconds = np.sort(rng.integers(0, days * 86_400, rows)).astype("timedelta64[s]")
    return pl.DataFrame(
        {
            "time": np.datetime64("2024-03-01", "us") + seconds,
            "site": rng.choice(["north", "south", "west"], rows),
            "size": rng.lognormal(5, 0.5, rows),
        }
    )


def role(table, name, **options):
    schema = learn_schema(table, Options(**options))
    return next(c.role for c in (*schema.columns, *schema.set_aside) if c.name == name)


def runs(length):
    return pl.format("v{}", ROW // length)


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("x", runs(4), Role.ID),
        ("x", runs(100), Role.ID),
        ("x", pl.when(ROW % 3 == 0).then(runs(12)).otherwise(pl.lit("-")), Role.ID),
        ("order_id", ROW // 3, Role.ID),
        ("order", ROW // 3 + ROW % 2, Role.ID),
        ("x", runs(700), Role.CATEGORY),
        ("x", pl.format("v{}", ROW // 4 % 100), Role.CATEGORY),
        ("x", pl.format("v{}", (ROW // 2).shuffle(0)), Role.CATEGORY),
        ("x", pl.format("v{}-{}", ROW % 20, ROW > 2400), Role.CATEGORY),
        ("balance", pl.col("size").cum_sum(), Role.IGNORED),
        ("balance", pl.format("${}", (1e6 - pl.col("size").cum_sum()).round(2)), Role.IGNORED),
        ("x", pl.col("size") + ROW / 10, Role.NUMBER),
        ("x", TIME.dt.strftime("%b"), Role.IGNORED),
        ("x", TIME.dt.week(), Role.IGNORED),
        ("x", TIME.dt.day(), Role.IGNORED),
        ("dow", TIME.dt.weekday() - 1, Role.IGNORED),
        ("x", TIME.dt.strftime("export_%Y%m%d.csv"), Role.IGNORED),
        ("x", pl.col("size").sum().over(TIME.dt.date()).round(), Role.NUMBER),
        ("x", TIME.dt.hour(), Role.NUMBER),
    ],
)
def test_roles_follow_the_order_of_time_and_not_of_the_rows(name, cells, expected):
    table = events().with_columns(cells.alias(name))
    assert role(table.sample(fraction=1, shuffle=True, seed=0), name) is expected


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("x", runs(4), Role.ID),
        ("file", runs(100), Role.ID),
        ("x", runs(100), Role.CATEGORY),
        ("x", runs(20), Role.CATEGORY),
        ("customer", runs(4), Role.CATEGORY),
        ("x", pl.col("size").sort(), Role.NUMBER),
        ("running_total", pl.col("size").cum_sum(), Role.IGNORED),
        ("n", ROW, Role.ID),
        ("line_num", ROW, Role.ID),
        ("n", ROW % 50, Role.NUMBER),
    ],
)
def test_without_a_time_a_sorted_table_keeps_its_columns(name, cells, expected):
    assert role(events().drop("time").with_columns(cells.alias(name)), name) is expected


def test_sessions_are_seen_in_a_history_longer_than_the_probe():
    assert role(events(rows=200_000).with_columns(x=runs(3)), "x") is Role.ID


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("x", "March", Role.IGNORED),
        ("x", 2024, Role.IGNORED),
        ("x", "Q1", Role.IGNORED),
        ("month", 3, Role.IGNORED),
        ("x", 3, Role.CONSTANT),
        ("x", "Marketing", Role.CONSTANT),
    ],
)
def test_a_history_within_one_month_shows_its_date_columns(name, value, expected):
    assert role(events(days=20).with_columns(pl.lit(value).alias(name)), name) is expected


@pytest.mark.parametrize("option", ["context", "categorical", "exact"])
@pytest.mark.parametrize("cells", [runs(4), TIME.dt.strftime("%b")])
def test_a_named_column_is_kept(option, cells):
    assert role(events().with_columns(x=cells), "x", **{option: "x"}) is Role.CATEGORY


def test_the_last_column_to_judge_by_is_kept():
    assert role(events().select("time", pl.col("size").cum_sum()), "size") is Role.NUMBER


def test_a_later_batch_is_ordinary_and_the_user_is_told_why():
    table = events(days=93).with_columns(
        session=runs(4), month=TIME.dt.strftime("%b"), odometer=pl.col("size").cum_sum()
    )
    june = TIME.dt.month() == 6
    model = oddsift.fit(table.filter(~june))
    assert model.rank(table.filter(june), fdr=0.1).is_empty()
    assert model.schema.id is None
    told = " ".join(model.schema.notices)
    assert all(f"'{name}'" in told for name in ("session", "month", "odometer"))


def test_the_likeliest_of_several_time_columns_is_taken():
    table = events().select(
        month=TIME.dt.strftime("%Y-%m"),
        date=TIME.dt.date(),
        paid=pl.when(ROW % 2 == 0).then(TIME),
        due=TIME + timedelta(days=3),
        created=TIME,
        sent=TIME + timedelta(hours=1),
        site="site",
    )
    schema = learn_schema(table)
    assert schema.time == "created"
    assert "'created' is taken as the time" in schema.notices[0]
    assert learn_schema(table.select("month", "date", "site")).time == "date"


def test_a_time_that_cannot_be_read_is_not_taken_from_among_several():
    table = events().with_columns(a=pl.lit("03/04/2024"), b=pl.lit("05/06/2024"))
    assert learn_schema(table.select("a", "time", "site")).time == "time"
    assert learn_schema(table.drop("time")).time is None
