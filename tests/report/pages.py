"""Results to put on a page: a batch with a planted group, and a monitor's made-up years."""

from dataclasses import replace
from datetime import datetime, timedelta
from functools import cache

import numpy as np
import polars as pl

import oddsift
from oddsift.monitoring.timeline import Finding, MonitorResult, Period

MARKUP = "</script><img src=x onerror=alert(1)><!--<script>"
COLUMN = '<b id="bold">"&amp;'
FORMULAS = ["=1+1", "@SUM(A1)", "-x", "'quoted", 'a,"b"\nc;d', "+é€😀", "{{ 7 * 7 }}"]
PLANTED = 30


def table(rows, seed):
    generator = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "id": [f"={seed}-{row}" for row in range(rows)],
            COLUMN: generator.choice(["north", "south", "east"], rows),
            "=note": generator.choice(FORMULAS, rows),
            "verdict": generator.choice(["guilty", "free"], rows),
            "score": generator.normal(size=rows),
            "size": pl.Series(generator.integers(1, 9, rows)).replace(3, None),
        }
    )


@cache
def model():
    return oddsift.fit(table(2000, 0), id="id")


@cache
def batch():
    """Its last records share a value that the history never had."""
    planted = table(PLANTED, 2).with_columns(pl.lit(MARKUP).alias(COLUMN))
    return pl.concat([table(270, 1), planted])


@cache
def scanned():
    return model().scan(batch())


def monitored(days, every):
    """The planted group comes on every `every`th day, stronger each time."""
    pattern = scanned().patterns[0]
    examples = scanned().records.take(pattern.rows)
    periods = []
    for day in range(days):
        start = datetime(2020, 1, 1) + timedelta(day)
        label = f"{start:%Y-%m-%d}"
        finding = Finding(
            *(label, day, "new", label, "group", pattern.rule, PLANTED, 0.5, pattern.rule),
            pattern=replace(pattern, score=float(day)),
            examples=examples,
        )
        found = (finding,) if day % every == every - 1 else ()
        p_value = 0.001 if found else 0.5
        periods.append(
            Period(
                label, start, start + timedelta(1), 300, 2000, True, p_value, False, "", found, ()
            )
        )
    return MonitorResult(
        time="date",
        every="1d",
        history="8w",
        level=0.05,
        periods=tuple(periods),
        fresh=days,
        alerts=tuple(finding for period in periods for finding in period.findings),
        notices=(MARKUP,),
        schema=model().schema,
    )
