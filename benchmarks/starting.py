"""How long a short command takes: the first time, once its kernels are cached, and for `--help`."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.shapes import mixed


def seconds(folder, *words):
    """Wall time of one Python process that keeps its compiled kernels in `folder`."""
    environment = os.environ | {"NUMBA_CACHE_DIR": folder}
    start = time.perf_counter()
    command = [sys.executable, *words]
    subprocess.run(command, check=True, capture_output=True, cwd=folder, env=environment)
    return time.perf_counter() - start


def main():
    scan = ("-m", "oddsift", "scan", "new.csv", "--history", "old.csv")
    others = [("-c", "import numba, polars"), ("-m", "oddsift", "--help")]
    with tempfile.TemporaryDirectory() as folder:
        for seed, (name, rows) in enumerate([("old.csv", 6_000), ("new.csv", 1_000)]):
            mixed(np.random.default_rng(seed), rows).write_csv(Path(folder, name))
        first = seconds(folder, *scan)
        rounds = [[seconds(folder, *words) for words in (scan, *others)] for _ in range(5)]
    warm, imports, usage = map(median, zip(*rounds, strict=True))
    print(f"warm scan: {warm:.2f} s, {warm / imports:.1f} times the import of Numba and Polars")
    print(f"first scan: {first:.1f} s, {first / warm:.1f} warm ones")
    print(f"--help: {usage:.2f} s")


if __name__ == "__main__":
    main()
