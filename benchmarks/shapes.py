"""Seeded tables of very different shapes. Each function draws `rows` records of one process."""

import numpy as np
import polars as pl


def _chain(rng, rows, columns, values):
    """Skewed values, of which each column's mostly follow the column before."""
    codes = (values * rng.random((columns, rows), np.float32) ** 2).astype(np.int32)
    for column in range(1, columns):
        follows = rng.random(rows, np.float32) < 0.5 * (column % 4 > 0)
        codes[column] = np.where(follows, codes[column - 1], codes[column])
    return codes


def _text(codes):
    frame = pl.DataFrame({f"c{k}": column for k, column in enumerate(codes)})
    return frame.select(("v" + pl.col(name).cast(pl.String)).alias(name) for name in frame.columns)


def _numbers(rng, rows, columns):
    common = rng.normal(size=rows)
    return {f"x{k}": np.exp(common * (k % 3) / 2 + rng.normal(size=rows)) for k in range(columns)}


def mixed(rng, rows):
    return _text(_chain(rng, rows, 14, 20)).with_columns(**_numbers(rng, rows, 6))


def narrow(rng, rows):
    return _text(_chain(rng, rows, 5, 20))


def wide(rng, rows):
    return _text(_chain(rng, rows, 1000, 5))


def binary(rng, rows):
    return _text(_chain(rng, rows, 20, 2))


def many_values(rng, rows):
    return _text(np.vstack([_chain(rng, rows, 3, 100_000), _chain(rng, rows, 7, 20)]))


def numbers(rng, rows):
    return pl.DataFrame(_numbers(rng, rows, 20))


def nearly_equal(rng, rows):
    return _text(_chain(rng, rows, 20, 20) * (rng.random((20, rows)) < 0.002))


def strings(rng, rows):
    """A pandas frame of plain Python strings."""
    return _text(_chain(rng, rows, 20, 20)).to_pandas().astype(object)


# (table, rows of the history, rows of the batch)
CASES = {
    "tiny": (mixed, 100, 100),
    "small": (mixed, 6_000, 1_000),
    "medium": (mixed, 100_000, 100_000),
    "narrow": (narrow, 100_000, 20_000),
    "wide": (wide, 5_000, 1_000),
    "binary": (binary, 100_000, 20_000),
    "many-values": (many_values, 500_000, 20_000),
    "numbers": (numbers, 100_000, 20_000),
    "nearly-equal": (nearly_equal, 100_000, 20_000),
    "strings": (strings, 100_000, 20_000),
    "large": (narrow, 10_000_000, 10_000_000),
}
