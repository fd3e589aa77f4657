"""Seconds for every job on tables of many shapes: from Python, as commands, and by peers.

The batch is clean. A peer's time is for fitting and scoring together: set `forest` and `isotree`
beside fit + score, and `2-sample` beside fit + rank. A dash marks a slow job on a large table.
"""

import argparse
import logging
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from datetime import date
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

import oddsift
from benchmarks import peers
from benchmarks.shapes import CASES

DAYS = 35  # of the table that is monitored; the first four weeks are history
SLOW = {"fgss", "monitor", "evaluate", "watch", "review", "forest", "isotree", "2-sample"}
MOST_SLOW_CELLS = 10_000_000


class Case:
    """A history and a batch, as frames and as files in the working folder."""

    def __init__(self, name):
        draw, *sizes = CASES[name]
        self.old, self.new = (draw(np.random.default_rng(k), rows) for k, rows in enumerate(sizes))
        self.cells = sum(sizes) * self.old.shape[1]
        self.model = oddsift.fit(self.old)
        self.model.save("model")
        self.first_column = self.old.columns[0]

    @cached_property
    def events(self):
        day = pl.duration(days=pl.int_range(pl.len()) * DAYS // pl.len())
        return pl.DataFrame(self.old).with_columns(day=pl.lit(date(2024, 1, 1)) + day)

    def write_files(self):
        for name in ("old", "new", "events"):
            pl.DataFrame(getattr(self, name)).write_csv(f"{name}.csv")


PYTHON = {
    "fit": lambda case: oddsift.fit(case.old),
    "update": lambda case: case.model.update(case.new),
    "load": lambda case: oddsift.load("model"),
    "score": lambda case: case.model.score(case.new),
    "explain": lambda case: case.model.explain(case.new, range(10)),
    "rank": lambda case: case.model.rank(case.new, top=100),
    "by": lambda case: case.model.rank(case.new, top=100, by=case.first_column),
    "itself": lambda case: oddsift.rank(case.new, top=100),
    "watch": lambda case: case.model.watch().add(case.new),
    "review": lambda case: next(iter(case.model.review(case.new))),
    "scan": lambda case: case.model.scan(case.new),
    "report": lambda case: case.model.scan(case.new).to_html("report.html"),
    "fgss": lambda case: case.model.scan(case.new, method="fgss"),
    "monitor": lambda case: oddsift.monitor(case.events, time="day"),
    "evaluate": lambda case: oddsift.evaluate(case.old),
}
COMMANDS = {
    "inspect": "inspect old.csv",
    "fit": "fit old.csv -o other",
    "update": "fit new.csv --update model -o other",
    "rank": "rank new.csv --model model --top 100",
    "watch": "watch --model model",
    "scan": "scan new.csv --model model",
    "report": "scan new.csv --model model --report report.html",
    "monitor": "monitor events.csv --time day",
    "evaluate": "evaluate old.csv",
}
PEERS = {
    "forest": peers.isolation_forest,
    "isotree": peers.isotree,
    "2-sample": peers.two_sample_forest,
}


def run_python(job, case):
    PYTHON[job](case)


def run_command(job, _):
    command = [sys.executable, "-m", "oddsift", *COMMANDS[job].split()]
    with Path("new.csv").open("rb") as stream:
        subprocess.run(command, check=True, capture_output=True, stdin=stream)


def run_peer(job, case):
    PEERS[job](case.old, case.new)


PARTS = {
    "python": (PYTHON, run_python),
    "commands": (COMMANDS, run_command),
    "peers": (PEERS, run_peer),
}


def seconds(run, job, case):
    if job in SLOW and case.cells > MOST_SLOW_CELLS:
        return "-"
    start = time.perf_counter()
    run(job, case)
    return f"{time.perf_counter() - start:.2f}"


def print_part(part, cases, wanted):
    known, run = PARTS[part]
    jobs = [job for job in known if not wanted or job in wanted]
    print(f"{part:14}" + "".join(f"{job:>9}" for job in jobs))
    for warming, name in [(True, "small"), *((False, name) for name in cases)]:
        case = Case(name)
        if part == "commands":
            case.write_files()
        times = [seconds(run, job, case) for job in jobs]
        if not warming:
            print(f"{name:14}" + "".join(f"{text:>9}" for text in times), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--jobs", nargs="+", choices=PYTHON | COMMANDS | PEERS)
    given = parser.parse_args()
    logging.getLogger("oddsift").disabled = True
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for part in given.parts:
            print_part(part, given.cases, given.jobs)


if __name__ == "__main__":
    main()
