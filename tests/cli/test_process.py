"""What shows only in a real process: imports, pipes, signals and encodings."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")


def test_help_imports_neither_numba_nor_polars():
    script = (
        "import sys; from oddsift.cli import app\n"
        "assert not any(app.run([*name.split(), '--help']) for name in ('', *app.COMMANDS))\n"
        "assert not {'numba', 'polars', 'numpy'} & set(sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=False)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("line", "status"), [("rank new.csv --format csv", 0), ("scan new.csv --alert-status 3", 3)]
)
def test_a_closed_pipe_ends_quietly(start, line, status):
    process = start(f"{line} --model old.oddsift")
    process.stdout.close()
    assert [line for line in process.stderr if not line.startswith(b"note: ")] == []
    assert process.wait() == status


def test_an_ascii_terminal_gets_escapes(start):
    pl.read_csv("new.csv").with_columns(pl.col("command").replace("wipe", "消す")).write_csv(
        "b.csv"
    )
    process = start(
        "scan b.csv --model old.oddsift", env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    assert r"command = \u6d88\u3059" in process.communicate()[0].decode("ascii")


def test_a_redirected_input_is_not_written_over(start):
    with Path("new.csv").open() as file:
        assert start("watch --model old.oddsift -o new.csv", stdin=file).wait() == 2


@posix
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_watch_answers_a_slow_stream_and_lists_the_top_when_interrupted(start, ending):
    header, *lines = Path("new.csv").read_bytes().splitlines(keepends=True)
    process = start("watch --model old.oddsift --top 5 --format json", bufsize=0)
    process.stdin.write(header)
    for row in range(2):
        process.stdin.write(lines[row])
        assert json.loads(process.stdout.readline())["row"] == row
    process.send_signal(ending)
    assert process.wait(60) == 0
    assert [json.loads(line)["event"] for line in process.stdout] == ["final"] * 2


@posix
def test_ctrl_c_ends_a_command_that_waits_for_input(start):
    process = start("rank - --model old.oddsift", bufsize=0)
    # More than a pipe holds, so it is being read; in whole blocks, as Python looks for a signal
    # between blocks and while it waits, but not between the parts of one block.
    process.stdin.write(b"x\n" * 2**20)
    process.send_signal(signal.SIGINT)
    assert process.wait(20) == 130
    assert b"Traceback" not in process.stderr.read()
