import csv
import io
import json
import shlex
import shutil
import subprocess
import sys
from typing import NamedTuple

import numpy as np
import polars as pl
import pytest

import oddsift
from oddsift.cli import app


class Run(NamedTuple):
    status: int
    out: str
    err: str

    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    def csv(self):
        assert self.status == 0, self.err
        return list(csv.DictReader(io.StringIO(self.out)))

    def refused(self, cause):
        """Status 2, no result, and one line of error that names the cause."""
        errors = [line for line in self.err.splitlines() if not line.startswith("note: ")]
        assert (self.status, self.out, len(errors)) == (2, "", 1), self
        assert cause in errors[0]


def logins(count, seed):
    generator = np.random.default_rng(seed)
    user = generator.integers(0, 6, count)
    away = generator.random(count) < 0.1
    return pl.DataFrame(
        {
            "ticket": [f"T{seed}-{number}" for number in range(count)],
            "user": np.array(["ann", "bob", "cy", "di", "ed", "flo"])[user],
            "site": np.array(["north", "south", "east"])[(user + away) % 3],
            "command": generator.choice(["edit", "read", "list"], count, p=[0.5, 0.3, 0.2]),
            "size": generator.normal(50, 10, count).round(2),
        }
    )


@pytest.fixture(scope="session")
def samples(tmp_path_factory):
    """The first 30 records of new.csv run a command that the history never saw."""
    folder = tmp_path_factory.mktemp("samples")
    planted = pl.when(pl.int_range(pl.len()) < 30).then(pl.lit("wipe")).otherwise("command")
    logins(2000, 0).write_csv(folder / "old.csv")
    logins(300, 1).write_csv(folder / "clean.csv")
    logins(300, 2).with_columns(command=planted).write_csv(folder / "new.csv")
    logins(30, 3).with_columns(command=planted).write_csv(folder / "wipes.csv")
    day = pl.int_range(pl.len()) // 60
    wiped = pl.when(pl.int_range(pl.len()).is_between(28 * 60, 28 * 60 + 24))
    logins(30 * 60, 4).with_columns(
        day=pl.date(2024, 3, day + 1), command=wiped.then(pl.lit("wipe")).otherwise("command")
    ).write_csv(folder / "events.csv")
    oddsift.fit(folder / "old.csv").save(folder / "old.oddsift")
    return folder


@pytest.fixture
def folder(samples, tmp_path, monkeypatch):
    """A working folder of the test's own that holds the samples."""
    shutil.copytree(samples, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    for name in ("FORCE_COLOR", "PYTHONUNBUFFERED", "TTY_COMPATIBLE", "TTY_INTERACTIVE"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path


@pytest.fixture
def run(folder, capsys, monkeypatch):
    """Carry out a command line in this process."""

    def run(line, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        status = app.run(shlex.split(line))
        return Run(status, *capsys.readouterr())

    return run


@pytest.fixture
def start(folder):
    """Start a command line as a process, with pipes unless other streams are given."""
    processes = []

    def start(line, **settings):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [sys.executable, "-m", "oddsift", *shlex.split(line)]
        processes.append(subprocess.Popen(command, **pipes | settings))
        return processes[-1]

    yield start
    for process in processes:
        with process:
            process.kill()
