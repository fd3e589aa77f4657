"""Ranked lists and other frames as text."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from oddsift.lists.hidden import Hidden
from oddsift.report import sentences
from oddsift.report.terminal import Heading, Page

_LEGEND = (
    "p_value: how often an ordinary one scores this high. "
    "q_value: the share of the list, down to that line, that is expected to be ordinary."
)


def write_frame(page: Page, frame: pl.DataFrame, notes: Sequence[str] = ()) -> None:
    """A reason goes last, where it can be wrapped."""
    frame = frame[sorted(frame.columns, key=lambda name: name == "reason")]
    headings = [Heading(name, dtype.is_numeric()) for name, dtype in frame.schema.items()]
    rows = [[_cell(*cell) for cell in row.items()] for row in frame.iter_rows(named=True)]
    page.table(headings, rows, notes)


def write_ranking(
    page: Page,
    frame: pl.DataFrame,
    fdr: float | None,
    shortened: bool,
    hidden: Hidden | None = None,
) -> None:
    """`shortened` says that the list was cut without the user's asking."""
    if hidden:
        page.say(str(hidden), "yellow")
    if fdr is not None and frame.is_empty():
        page.say(f"Nothing found at a false discovery rate of {fdr:g}.", "bold green")
        return
    listed = without_values(frame)
    values = frame[:, listed.width :].iter_rows(named=True) if listed.width < frame.width else ()
    notes = [", ".join(f"{name} = {value}" for name, value in row.items()) for row in values]
    write_frame(page, listed, notes)
    page.blank()
    page.say(_LEGEND, "dim")
    if shortened:
        page.say(f"The first {len(frame)}. For more: --top N, --fdr RATE or --format csv.", "dim")


def without_values(ranking: pl.DataFrame) -> pl.DataFrame:
    """The records' own values are what follows the reason."""
    return ranking[:, : ranking.get_column_index("reason") + 1]


def _cell(name: str, value: Any) -> str:
    if value is None:
        return ""
    if name in ("p_value", "q_value"):
        return sentences.probability(value)
    return f"{value:.2f}" if name == "score" else str(value)
