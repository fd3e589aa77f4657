"""Ranked lists and other frames as text."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import polars as pl

from oddsift.lists.hidden import Hidden
from oddsift.report import sentences
from oddsift.report.terminal import Heading, Page


class ListView(NamedTuple):
    """How a list came about."""

    fdr: float | None
    by: str | None
    own: bool  # the table was ranked against itself
    shortened: bool  # it was cut without the user's asking
    hidden: Hidden | None


def write_frame(page: Page, frame: pl.DataFrame, notes: Sequence[str] = ()) -> None:
    """A reason goes last, where it can be wrapped."""
    frame = frame[sorted(frame.columns, key=lambda name: name == "reason")]
    headings = [Heading(name, dtype.is_numeric()) for name, dtype in frame.schema.items()]
    rows = [[_cell(*cell) for cell in row.items()] for row in frame.iter_rows(named=True)]
    page.table(headings, rows, notes)


def write_ranking(page: Page, frame: pl.DataFrame, view: ListView) -> None:
    if view.hidden:
        page.say(str(view.hidden), "yellow")
    if view.fdr is not None and frame.is_empty():
        page.say(f"Nothing found at a false discovery rate of {view.fdr:g}.", "bold green")
        return
    only_ranks = view.own and view.by is None
    if view.fdr is None:
        noun = "record" if view.by is None else "group"
        verdict, meaning = sentences.ranking_verdict(frame["q_value"], only_ranks, noun)
        page.say(verdict, "bold")
        page.say(meaning, "dim")
        page.blank()
    listed = without_values(frame)
    values = frame[:, listed.width :].iter_rows(named=True) if listed.width < frame.width else ()
    notes = [", ".join(f"{name} = {value}" for name, value in row.items()) for row in values]
    write_frame(page, listed.drop("p_value", "q_value") if only_ranks else listed, notes)
    page.blank()
    page.say(sentences.ROW_KEY + ("" if only_ranks else f" {sentences.LIST_KEY}"), "dim")
    if view.shortened:
        page.say(f"The first {len(frame)}. For more: --top N, or -o FILE.csv --values.", "dim")


def without_values(ranking: pl.DataFrame) -> pl.DataFrame:
    """The records' own values are what follows the reason."""
    return ranking[:, : ranking.get_column_index("reason") + 1]


def _cell(name: str, value: Any) -> str:
    if value is None:
        return ""
    if name in ("p_value", "q_value"):
        return sentences.probability(value)
    return f"{value:.2f}" if name == "score" else str(value)
