import io
import runpy
import time

import pytest

from oddsift.cli import screen
from oddsift.report.terminal import Page
from oddsift.runtime import progress
from oddsift.runtime.compiled import kernel


@pytest.fixture
def terminal(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    return io.StringIO()


def test_quick_work_draws_nothing(terminal, monkeypatch):
    monkeypatch.setattr(screen, "_PATIENCE", 60)
    with screen.shown_on(Page(terminal)), progress.task("Quick", 2) as advance:
        advance(2)
    assert terminal.getvalue() == ""


def test_long_work_gets_a_bar_and_gives_the_cursor_back(terminal, monkeypatch):
    monkeypatch.setattr(screen, "_PATIENCE", 0.01)
    with screen.shown_on(Page(terminal)), progress.task("[Slow]", 2) as advance:
        advance(1)
        for _ in range(3000):
            if "50%" in terminal.getvalue():
                break
            time.sleep(0.01)
    assert "[Slow]" in terminal.getvalue()
    assert terminal.getvalue().count("\x1b[?25l") == terminal.getvalue().count("\x1b[?25h") == 1


def test_a_log_hears_of_compilation_in_one_line(monkeypatch, tmp_path):
    monkeypatch.setenv("TTY_COMPATIBLE", "0")
    log = io.StringIO()
    with screen.shown_on(Page(log)):
        for number in range(2):
            (path := tmp_path / f"uncached{number}.py").write_text("def next_one(x): return x + 1")
            assert kernel(runpy.run_path(str(path))["next_one"])(number) == number + 1
    assert log.getvalue().startswith("note: compiling")
    assert log.getvalue().count("\n") == 1
