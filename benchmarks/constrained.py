"""Time and memory of the similarity-constrained search as the batch grows tenfold.

Each table runs in a process of its own, so that the peak memory is its alone.
"""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import polars as pl

from oddsift.normal.normal import Normal
from oddsift.patterns.published.methods import prepare
from oddsift.tables import Options, learn_schema

COLUMNS, HISTORY_ROWS, BATCH_ROWS = 20, 100_000, (10_000, 100_000)


def chained(rng, rows):
    """Each column mostly follows the one before it, so records have many near copies."""
    values = rng.geometric(0.5, (COLUMNS, rows))
    for column in range(1, COLUMNS):
        values[column] = np.where(rng.random(rows) < 0.8, values[column - 1], values[column])
    return values


def scattered(rng, rows):
    """Independent columns: hardly any record has a neighbour."""
    return rng.geometric(0.3, (COLUMNS, rows))


def nearly_equal(rng, rows):
    """Nine records in ten are the same."""
    return np.where(rng.random((COLUMNS, rows)) < 0.005, rng.geometric(0.3, (COLUMNS, rows)), 0)


def many_values(rng, rows):
    """Nearly equal but for one column of 100,000 values: most records are neighbours."""
    values = nearly_equal(rng, rows)
    values[0] = rng.integers(100_000, size=rows)
    return values


def measure(draw, radius):
    rng = np.random.default_rng(0)
    names = [f"column_{column}" for column in range(COLUMNS)]
    history = pl.DataFrame(draw(rng, HISTORY_ROWS).T, names, orient="row")
    schema = learn_schema(history, Options(categorical=tuple(names)))
    normal = Normal.fit(schema.encode(history), seed=0)

    def seconds(rows):
        batch = schema.encode(pl.DataFrame(draw(rng, rows).T, names, orient="row"))
        start = time.process_time()
        prepare("fgss-constrained", normal, batch, np.zeros(rows, bool), radius=radius)(
            np.arange(rows)
        )
        return time.process_time() - start

    seconds(1000)  # compiles
    small, large = (np.median([seconds(rows) for _ in range(3)]) for rows in BATCH_ROWS)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return f"{draw.__name__:14}{small:10.3f}{large:10.3f}{large / small:8.1f}{megabytes:9.0f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--radius", type=int, default=1)
    radius = parser.parse_args().radius
    print(f"{'CPU seconds':14}{BATCH_ROWS[0]:10,}{BATCH_ROWS[1]:10,}{'ratio':>8}{'peak MB':>9}")
    for draw in chained, scattered, nearly_equal, many_values:
        with ProcessPoolExecutor(1) as process:
            print(process.submit(measure, draw, radius).result(), flush=True)


if __name__ == "__main__":
    main()
