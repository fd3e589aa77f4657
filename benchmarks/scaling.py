"""Time and peak memory on large synthetic tables, and the gain from a second Dask worker.

python -m benchmarks.scaling [--parts tables scan cluster] [--rows 50000000] [--folder DIR]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl

import oddsift

FILE_ROWS = 1_000_000


def table(rows: int, seed: int) -> pl.DataFrame:
    """16 text columns in dependent pairs, and 4 numbers."""
    rng, columns = np.random.default_rng(seed), {}
    names = pl.Series([f"v{number}" for number in range(600)])
    for pair, size in enumerate([3, 5, 8, 12, 20, 40, 100, 500]):
        cause = (size * rng.random(rows) ** 2).astype(np.int32)
        effect = cause // 2 + rng.integers(3, size=rows, dtype=np.int32)
        columns |= {f"cause{pair}": names.gather(cause), f"effect{pair}": names.gather(effect)}
        if pair < 4:
            columns[f"amount{pair}"] = pl.Series(np.exp(rng.normal(cause / size)).round(2))
    return pl.DataFrame(columns)


def written(folder: Path, rows: int, first_seed: int = 0) -> Path:
    folder.mkdir()
    for seed, start in enumerate(range(0, rows, FILE_ROWS), first_seed):
        part = table(min(FILE_ROWS, rows - start), seed)
        part.write_parquet(folder / f"{seed:05}.parquet", compression="lz4")
    return folder


def measure(label: str, *arguments: object) -> None:
    """One command in a process of its own."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "oddsift", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{label} failed")
    seconds, busy = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    peak = usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
    print(f"{label}: {seconds:.1f} s, {busy:.1f} s of CPU, peak {peak:.2f} GB", flush=True)


def tables(folder: Path, most: int) -> None:
    for rows in (most // 10, most):
        files, model = written(folder / str(rows), rows), folder / "model"
        measure(f"fit {rows:,}", "fit", files, "-o", model)
        measure(f"rank --top 100 {rows:,}", "rank", files, "--model", model, "--top", 100)


def scan(folder: Path, rows: int) -> None:
    oddsift.fit(table(FILE_ROWS, 0)).save(folder / "model")
    batch = written(folder / "batch", rows, first_seed=1)
    measure(f"scan {rows:,}", "scan", batch, "--model", folder / "model")


def cluster(days: int) -> None:
    from distributed import Client, LocalCluster

    first = pl.lit(date(2024, 1, 1))
    events = table(1_000 * days, 0).with_columns(
        date=first + pl.duration(days=pl.int_range(pl.len()) // 1_000)
    )
    os.environ["POLARS_MAX_THREADS"] = "1"  # for the workers, or one would use a second core
    seconds = []
    for count in (1, 2):
        pool = LocalCluster(n_workers=count, threads_per_worker=1, dashboard_address="127.0.0.1:0")
        with pool, Client(pool) as client:
            oddsift.monitor(events[:32_000], time="date", cluster=client)  # loads the kernels
            start = time.perf_counter()
            oddsift.monitor(events, time="date", until="end", cluster=client)
            seconds.append(time.perf_counter() - start)
        print(f"monitor of {days} days on {count} worker(s): {seconds[-1]:.1f} s", flush=True)
    print(f"two workers against one: {seconds[0] / seconds[1]:.2f} times as fast")


def main() -> None:
    parts = ["tables", "scan", "cluster"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--rows", type=int, default=50_000_000, help="a scan gets a tenth")
    parser.add_argument("--days", type=int, default=120)
    parser.add_argument("--folder", help="where to put the temporary files")
    given = parser.parse_args()
    oddsift.fit(table(2_000, 0)).rank(table(2_000, 1))  # so that compiling is not timed
    with tempfile.TemporaryDirectory(dir=given.folder) as folder:
        if "tables" in given.parts:
            tables(Path(folder), given.rows)
        if "scan" in given.parts:
            scan(Path(folder), given.rows // 10)
    if "cluster" in given.parts:
        cluster(given.days)


if __name__ == "__main__":
    main()
