"""oddsift demo"""

import os
import sys
from datetime import date
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import oddsift
from oddsift.demo import BLIZZARD_DAY, CREDIT, FLIGHTS, ORDINARY_DAY
from oddsift.report.terminal import Page
from oddsift.runtime import progress
from oddsift.runtime.files import replacing
from oddsift.runtime.messages import InputError, notice

if TYPE_CHECKING:
    from oddsift.result import ScanResult

_OWN_MARK = b"\n<!-- Written by oddsift demo, which may replace it. -->\n"
_NEXT = (
    ("oddsift scan new.csv --history old.csv", "is something going on?"),
    ("oddsift rank new.csv --history old.csv", "which records first?"),
    ("oddsift monitor events.csv --every 1d", "each day against those before"),
)


def demo() -> None:
    """See oddsift find a blizzard in real flight records.

    It also writes the report oddsift-demo.html.
    """
    import polars as pl

    from oddsift.report.text_scan import write_scan

    page = Page(sys.stdout)
    flights = pl.read_parquet(FLIGHTS, glob=False)
    history = flights.filter(pl.col("date") < ORDINARY_DAY)
    page.say("Can oddsift find a blizzard that nobody has told it about?", "bold")
    page.blank()
    page.say(
        f"It learns what is normal from the {len(history):,} flights that were due to leave New "
        f"York from {_day(history['date'][0])} to {_day(history['date'][-1])} 2013, with no "
        f"labels and no tuning. Each has: {', '.join(flights.columns)}. Then it scans two days."
    )
    page.say(f"Data: {CREDIT}.", "dim")
    model = oddsift.fit(history, time="date")
    for day, story in ((ORDINARY_DAY, "an ordinary day"), (BLIZZARD_DAY, "the snow arrives")):
        page.blank()
        page.say(f"{day:%A} {_day(day)}: {story}", "bold cyan")
        with progress.task("Scanning"):
            result = model.scan(flights.filter(pl.col("date") == day))
        write_scan(page, result)
    page.blank()
    if report := _reported(result):
        page.line(f"The report, to open in a browser: {report}")
        page.blank()
    page.say("Next, on your own files:", "bold")
    for command, question in _NEXT:
        page.line(f"  {command:<40}  # {question}")


def _day(day: date) -> str:
    return f"{day.day} {day:%B}"


def _reported(result: "ScanResult") -> Path | None:
    names = (f"oddsift-demo{f'-{number}' if number > 1 else ''}.html" for number in count(1))
    path = next(path for path in map(Path, names) if _may_replace(path))
    try:
        with progress.task("Writing the report"), replacing(path) as file:
            with TemporaryDirectory() as folder:
                result.to_html(unmarked := Path(folder, path.name))
                file.write(unmarked.read_bytes())
            file.write(_OWN_MARK)
    except InputError as error:
        notice(f"{error}; run the demo in another folder to get the report")
        return None
    return path


def _may_replace(path: Path) -> bool:
    """Whether the name is free, or holds an earlier report of the demo."""
    if not os.path.lexists(path):
        return True
    if path.is_symlink() or not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - len(_OWN_MARK), 0))
        return file.read() == _OWN_MARK
