"""Ranked lists and other frames as text."""

from typing import Any

import polars as pl

from oddsift.report import wording
from oddsift.report.terminal import Heading, Page


def write_frame(page: Page, frame: pl.DataFrame) -> None:
    headings = [Heading(name, dtype.is_numeric()) for name, dtype in frame.schema.items()]
    rows = [[_cell(*cell) for cell in row.items()] for row in frame.iter_rows(named=True)]
    page.table(headings, rows)


def write_ranking(page: Page, frame: pl.DataFrame, fdr: float | None, shortened: bool) -> None:
    """`shortened` says that the list was cut without the user's asking."""
    if frame.is_empty():
        passing = "to rank" if fdr is None else f"found at a false discovery rate of {fdr:g}"
        page.say(f"Nothing {passing}.", "bold green")
        return
    write_frame(page, frame)
    if shortened:
        page.blank()
        page.say(
            f"The first {len(frame)}. For more, use --top N, --fdr RATE or --format csv.", "dim"
        )


def _cell(name: str, value: Any) -> str:
    if value is None:
        return ""
    if name in ("p_value", "q_value"):
        return wording.probability(value)
    return f"{value:.2f}" if name == "score" else str(value)
