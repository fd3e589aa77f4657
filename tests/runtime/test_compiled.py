import os
import subprocess
import sys

from tests.worlds import orders

CALLEE = """
from oddsift.runtime.compiled import subkernel

@subkernel
def scaled(x):
    return {factor} * x
"""
CALLER = """
from callee import scaled
from constants import OFFSET
from oddsift.runtime.compiled import kernel

@kernel
def total(x):
    return scaled(x) + OFFSET

print(total(10), sum(total.stats.cache_hits.values()))
"""


def run(folder, factor=2, offset=1, **environment):
    """The kernel's result, and whether it came from the disk cache."""
    (folder / "callee.py").write_text(CALLEE.format(factor=factor))
    (folder / "constants.py").write_text(f"OFFSET = {offset}")
    (folder / "caller.py").write_text(CALLER)
    environment = os.environ | {"NUMBA_CACHE_DIR": ""} | environment
    command = [sys.executable, "-B", folder / "caller.py"]
    result, hits = subprocess.check_output(command, env=environment).split()
    return int(result), int(hits) > 0


def test_the_cache_serves_until_another_file_changes(tmp_path):
    assert run(tmp_path) == (21, False)
    assert run(tmp_path) == (21, True)
    assert run(tmp_path, factor=3) == (31, False)
    assert run(tmp_path, offset=5) == (25, False)


def test_an_install_that_cannot_be_written(tmp_path):
    blocked = tmp_path / "__pycache__"
    blocked.touch()  # a file in the folder's place stops root too, which permissions do not
    home = {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    assert [run(tmp_path, **home) for _ in range(2)] == [(21, False), (21, True)]
    assert run(tmp_path, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == (21, False)


def test_a_second_process_compiles_nothing(tmp_path):
    orders(400, 0).write_csv(tmp_path / "old.csv")
    orders(100, 1).write_csv(tmp_path / "new.csv")
    words = ["scan", "new.csv", "--history", "old.csv", "--ranking", "ranking.csv"]
    command = [sys.executable, "-m", "oddsift", *words]
    for _ in range(2):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "compiling" not in done.stderr
