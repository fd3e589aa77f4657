"""How fast tables are read and encoded. Run as `python -m benchmarks.reading [ROWS]`."""

import logging
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from oddsift.tables import Partitioned, learn_schema


def synthetic(rows: int, categories: int, numbers: int = 0) -> pl.DataFrame:
    generator = np.random.default_rng(0)
    columns = {}
    for index in range(categories):
        labels = pl.Series([f"value{n}" for n in range(generator.integers(2, 40))])
        columns[f"label_{index}"] = labels.gather(generator.integers(0, len(labels), rows))
    for index in range(numbers):
        amounts = generator.lognormal(4, 1, rows)
        columns[f"amount_{index}"] = pl.Series(
            amounts.round(2) if index % 2 else amounts.astype(int)
        )
    return pl.DataFrame(columns)


def report(label: str, job: Callable[[], object], repeats: int = 5) -> float:
    """Print the best wall-clock and processor times, and return the first."""
    runs = []
    for _ in range(repeats):
        wall, processor = time.perf_counter(), time.process_time()
        job()
        runs.append((time.perf_counter() - wall, time.process_time() - processor))
    wall, processor = np.min(runs, axis=0)
    print(f"{label:<52}{wall * 1e3:>10.3f} ms{processor * 1e3:>10.3f} ms of processor")
    return wall


def in_memory() -> None:
    wide = synthetic(200_000, 37).to_pandas().astype("category")
    narrow = wide.iloc[:, :33]
    schema = learn_schema(narrow)
    report("encode 200,000 x 33, pandas categories", lambda: schema.encode(narrow))
    half = wide[:100_000]
    report("learn and encode 100,000 x 37, the same", lambda: learn_schema(half).encode(half))
    strings = synthetic(20_000, 20)
    report(
        "learn and encode 20,000 x 20, Polars text", lambda: learn_schema(strings).encode(strings)
    )
    schema, batch, record = learn_schema(strings), strings[:1000], strings.row(0, named=True)
    report("encode 1,000 x 20, the same", lambda: schema.encode(batch))
    report("encode one record of 20", lambda: schema.encode_one(record), repeats=100)
    many = synthetic(5_000, 500, 500)
    report("learn and encode 5,000 x 1,000", lambda: learn_schema(many).encode(many), repeats=2)


def from_csv(rows: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        synthetic(rows, 6, 4).write_csv(path)
        schema = learn_schema(Partitioned(path).sample(seed=0).frame)
        bare = report(f"polars.read_csv, {rows:,} x 10", lambda: pl.read_csv(path))
        whole = report("read and encode it", lambda: schema.encode(path))
        streamed = report("the same in chunks", lambda: sum(map(len, schema.encode_chunks(path))))
        print(f"ratio to polars.read_csv: {whole / bare:.2f}, and {streamed / bare:.2f} in chunks")


if __name__ == "__main__":
    logging.disable()
    in_memory()
    from_csv(int(sys.argv[1]) if len(sys.argv) > 1 else 2_000_000)
