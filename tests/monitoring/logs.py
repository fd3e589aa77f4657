"""Small event logs with planted changes."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl

FIRST_DAY = datetime(2024, 1, 1)
SETTINGS = {"time": "at", "history": "20d", "start": "2024-01-21", "level": 0.005}


def day(number):
    return FIRST_DAY + timedelta(days=number)


def visits(days, clock=True, each=160):
    """Each day is drawn by itself, so a longer log begins with a shorter one."""
    frames = []
    for number in range(days):
        rng = np.random.default_rng(number)
        size = rng.poisson(each)
        seconds = np.sort(rng.integers(0, 86_400, size)) * clock
        frames.append(
            pl.DataFrame(
                {
                    "at": np.datetime64(day(number), "us") + seconds.astype("m8[s]"),
                    "site": rng.choice(["north", "south", "east", "west"], size),
                    "code": rng.choice(list("abcdef"), size),
                    "wait": rng.normal(30, 5, size).round(1),
                }
            )
        )
    return pl.concat(frames)


def during(first, stop):
    return pl.col("at").is_between(day(first), day(stop), closed="left")


def planted(frame, first, stop, one_in=4, offset=0, **values):
    hit = during(first, stop) & (pl.int_range(pl.len()) % one_in == offset)
    return frame.with_columns(
        pl.when(hit).then(pl.lit(value)).otherwise(name).alias(name)
        for name, value in values.items()
    )


def story(result):
    """(day, number, status) of every finding, once each."""
    found = [
        ((period.start - FIRST_DAY).days, finding.number, finding.status)
        for period in result.periods
        for finding in period.findings
    ]
    return list(dict.fromkeys(found))
