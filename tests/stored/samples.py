"""The files that a release stores, made from fixed tables. Later releases must open them whole.

When a format changes, add a folder and keep the old ones: python -m tests.stored.samples FOLDER
"""

import sys
from datetime import date
from pathlib import Path

import polars as pl

import oddsift

FIRST_DAY, DAY_ROWS, OUTBREAK_DAY = date(2024, 1, 1), 60, 22


def sales(first_day, last_day):
    """Arithmetic and not random draws, which a new NumPy may change."""
    number = pl.int_range(first_day * DAY_ROWS, last_day * DAY_ROWS)
    mixed, day = number * number % 1009, number // DAY_ROWS
    outbreak = (day >= OUTBREAK_DAY) & (number % 3 == 0)
    return pl.select(
        ticket=pl.format("t{}", number),
        date=pl.lit(FIRST_DAY) + pl.duration(days=day),
        region=pl.format("r{}", mixed % 4),
        depot=pl.format("d{}", mixed % 8),
        payment=pl.when(outbreak).then(pl.lit("voucher")).otherwise(pl.format("p{}", mixed % 3)),
        price=mixed / 10,
    )


def batch():
    """A day with 10 refunds, which are known, and 10 barters, which were judged normal."""
    row, payment = pl.int_range(pl.len()), pl.col("payment")
    odd = pl.when(row < 10).then(pl.lit("refund")).when(row < 20).then(pl.lit("barter"))
    return sales(20, 21).with_columns(payment=odd.otherwise(payment))


def monitored(days, state):
    return oddsift.monitor(sales(0, days), time="date", id="ticket", until="end", state=state)


def write(folder):
    folder.mkdir()
    marks = {"verdict": pl.lit("normal"), "verdict_pattern": pl.lit("barters")}
    barters = batch()[10:20].with_columns(**marks)
    single = batch()[30].with_columns(verdict=pl.lit("interesting"))
    pl.concat([barters, single], how="diagonal").write_csv(folder / "verdicts.csv")
    settings = {"time": "date", "id": "ticket"}
    model = oddsift.fit(sales(0, 20), **settings).with_known("refunds", batch()[:10])
    model.feedback(folder / "verdicts.csv").save(folder / "model.oddsift")
    oddsift.fit(sales(0, 20), detector="k-ordered", **settings).save(folder / "paper.oddsift")
    monitored(OUTBREAK_DAY + 1, folder / "monitor.state")
    (folder / "monitor.state.lock").unlink()


if __name__ == "__main__":
    write(Path(sys.argv[1]))
