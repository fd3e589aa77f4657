"""The cost of watching a stream. Run as `python -m benchmarks.watching [RECORDS]` on Linux.

It needs River, whose HalfSpaceTrees is the yardstick for single records.
"""

import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
from river.anomaly import HalfSpaceTrees

import oddsift

SINGLY = 20_000
CHUNK = 10_000


def synthetic(start: int, rows: int, categories: int, numbers: int) -> pl.DataFrame:
    """Every record has a new ID, and one in a thousand a value that never comes again."""
    generator = np.random.default_rng(start)
    ids = pl.int_range(start, start + rows, eager=True).cast(pl.String)
    columns = {"id": "r" + ids}
    for index in range(categories):
        labels = "v" + pl.Series(generator.geometric(0.3, rows)).cast(pl.String)
        columns[f"label_{index}"] = labels.zip_with(pl.Series(generator.random(rows) > 1e-3), ids)
    columns |= {f"x{index}": pl.Series(generator.beta(2, 5, rows)) for index in range(numbers)}
    return pl.DataFrame(columns)


def microseconds_each(job: Callable[[dict], object], records: list[dict]) -> float:
    start = time.process_time()
    for record in records:
        job(record)
    return 1e6 * (time.process_time() - start) / len(records)


def singly() -> None:
    """On numbers from 0 to 1, which are all that HalfSpaceTrees takes."""
    history, stream = (synthetic(start, SINGLY, 0, 10).drop("id") for start in (0, SINGLY))
    model, trees, records = oddsift.fit(history), HalfSpaceTrees(seed=0), stream.to_dicts()
    for record in history[:1_000].to_dicts():
        trees.learn_one(record)
    model.watch().add_one(records[0])
    for name, job in ("oddsift", model.watch().add_one), ("HalfSpaceTrees", trees.score_one):
        print(f"{name:<16}{microseconds_each(job, records):8.1f} microseconds a record")


def resident_megabytes() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def streamed(records: int) -> None:
    watch = oddsift.fit(synthetic(0, SINGLY, 6, 2), id="id").watch()
    starts, spent = range(SINGLY, SINGLY + records, CHUNK), 0.0
    for count, start in enumerate(starts, 1):
        chunk = synthetic(start, CHUNK, 6, 2)
        began = time.process_time()
        watch.add(chunk)
        spent += time.process_time() - began
        if count % max(len(starts) // 10, 1) == 0:
            print(f"{watch.seen:>12,} records{resident_megabytes():8.0f} MB resident")
    print(f"in chunks: {1e6 * spent / watch.seen:.2f} microseconds a record")


if __name__ == "__main__":
    singly()
    streamed(int(sys.argv[1]) if len(sys.argv) > 1 else 10_000_000)
