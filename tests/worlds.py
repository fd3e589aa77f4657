"""Small seeded tables with known structure."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl

FIRST_DAY = datetime(2024, 1, 1)  # a Monday


def named(prefix, numbers):
    return [f"{prefix}{number}" for number in numbers]


def orders(rows, seed):
    """A depot follows from its region, a product mostly from its seller, a price from both."""
    rng = np.random.default_rng(seed)
    region, seller = rng.integers(5, size=rows), rng.integers(12, size=rows)
    product = np.where(rng.random(rows) < 0.8, seller // 2, rng.geometric(0.3, rows).clip(max=15))
    return pl.DataFrame(
        {
            "region": named("r", region),
            "depot": named("d", 2 * region + rng.integers(2, size=rows)),
            "seller": named("s", seller),
            "product": named("p", product),
            "payment": rng.choice(
                ["card", "cash", "credit", "gift"], rows, p=[0.6, 0.3, 0.08, 0.02]
            ),
            "price": rng.lognormal(2 + product / 5, 0.4).round(2),
        }
    )


def altered(table, rows, **values):
    """The table with some values set in its first `rows` rows."""
    first = pl.int_range(pl.len()) < rows
    return table.with_columns(
        pl.when(first).then(pl.lit(value)).otherwise(name).alias(name)
        for name, value in values.items()
    )


def day(number, rows=300, seed=0):
    """One day's orders. The share that is late swings from day to day, as with the weather."""
    rng = np.random.default_rng([seed, number])
    table = orders(rng.poisson(rows * (0.6 if number % 7 >= 5 else 1)), rng)
    late = rng.random(len(table)) < min(rng.lognormal(np.log(0.1), 0.6), 0.9)
    date = FIRST_DAY + timedelta(days=number)
    return table.with_columns(date=pl.lit(date), late=pl.Series(late))


def days(count, rows=300, seed=0):
    return pl.concat(day(number, rows, seed) for number in range(count))
