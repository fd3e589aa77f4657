"""Seconds for each job on tables of many shapes, from Python and from the command line.

The batch is clean. The peers' times are for fitting and scoring together: `forest` is
scikit-learn's IsolationForest, to set beside fit + score, and `2-sample` is a random forest that
tells the batch from the history, to set beside fit + rank.
"""

import argparse
import logging
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import oddsift
from benchmarks import peers
from benchmarks.shapes import CASES

JOBS = ("fit", "score", "rank", "scan", "cli fit", "cli rank", "cli scan", "forest", "2-sample")
MOST_PEER_ROWS = 250_000


def timed(job):
    start = time.perf_counter()
    return job(), time.perf_counter() - start


def python_times(history, batch):
    model, fit = timed(lambda: oddsift.fit(history))
    jobs = (model.score, lambda table: model.rank(table, top=100), model.scan)
    return [fit, *(timed(lambda job=job: job(batch))[1] for job in jobs)]


def command_times(history, batch):
    with tempfile.TemporaryDirectory() as folder:
        old, new, model = (str(Path(folder, name)) for name in ("old.csv", "new.csv", "model"))
        for table, path in ((history, old), (batch, new)):
            pl.DataFrame(table).write_csv(path)

        def seconds(*words):
            command = [sys.executable, "-m", "oddsift", *words]
            return timed(lambda: subprocess.run(command, check=True, capture_output=True))[1]

        return [
            seconds("fit", old, "-o", model),
            seconds("rank", new, "--model", model, "--top", "100"),
            seconds("scan", new, "--model", model),
        ]


def peer_times(history, batch):
    if len(history) + len(batch) > MOST_PEER_ROWS:
        return []
    both = (peers.isolation_forest, peers.two_sample_forest)
    return [timed(lambda peer=peer: peer(history, batch))[1] for peer in both]


def tables(case):
    draw, *sizes = CASES[case]
    return [draw(np.random.default_rng(seed), rows) for seed, rows in enumerate(sizes)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="case", help=", ".join(CASES))
    parser.add_argument("--no-peers", action="store_true")
    arguments = parser.parse_args()
    logging.getLogger("oddsift").disabled = True
    python_times(*tables("small"))  # compiles
    print(f"{'':14}" + "".join(f"{job:>10}" for job in JOBS))
    for case in arguments.cases or CASES:
        pair = tables(case)
        times = python_times(*pair) + command_times(*pair)
        times += [] if arguments.no_peers else peer_times(*pair)
        print(f"{case:14}" + "".join(f"{seconds:10.2f}" for seconds in times), flush=True)


if __name__ == "__main__":
    main()
