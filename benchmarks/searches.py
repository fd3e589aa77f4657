"""The subset search against the Adversarial Robustness Toolbox's, and two threads against one."""

import logging
import os
import time
from functools import partial

import numpy as np
from art.defences.detector.evasion.subsetscanning.scanner import Scanner

import oddsift
from benchmarks.shapes import mixed

RESTARTS = 10


def seconds(job):
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def times_as_fast(quick, slow, rounds):
    """The median ratio of wall times, with the two run in turn."""
    quick()
    return np.median([seconds(slow) / seconds(quick) for _ in range(rounds)])


def planted(rows, columns):
    pvalues = np.random.default_rng(0).random((rows, columns))
    pvalues[: rows // 50, : columns // 4] *= 0.01
    return pvalues


def against_the_peer():
    for rows, columns in [(1_000, 20), (10_000, 20), (2_000, 200), (50_000, 20)]:
        pvalues = planted(rows, columns)
        ours = partial(oddsift.subset_scan, pvalues, alpha_max=0.1, restarts=RESTARTS)
        ranges = np.stack([pvalues, pvalues], axis=2)
        theirs = partial(Scanner.fgss_for_nets, ranges, a_max=0.1, restarts=RESTARTS)
        print(
            f"subset_scan of {rows:,} by {columns}: {times_as_fast(ours, theirs, 3):,.0f} times "
            f"as fast, at {ours().score / theirs()[0]:.2f} times the score",
            flush=True,
        )


def on_threads(count, job):
    os.environ["ODDSIFT_THREADS"] = str(count)
    job()


def two_threads_against_one():
    model = oddsift.fit(mixed(np.random.default_rng(0), 40_000))
    batch = mixed(np.random.default_rng(1), 20_000)
    jobs = {
        "subset_scan of 200,000 by 20": partial(oddsift.subset_scan, planted(200_000, 20)),
        "scan of 20,000 by 20": partial(model.scan, batch, replicates=99),
        "fgss of 20,000 by 20": partial(model.scan, batch, method="fgss", replicates=19),
    }
    for name, job in jobs.items():
        gain = times_as_fast(partial(on_threads, 2, job), partial(on_threads, 1, job), 5)
        print(f"{name}: two threads are {gain:.2f} times as fast as one", flush=True)


if __name__ == "__main__":
    logging.getLogger("oddsift").disabled = True
    against_the_peer()
    two_threads_against_one()
