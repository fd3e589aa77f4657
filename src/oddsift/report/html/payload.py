"""The data that a page's scripts work on, cut to a size that does not depend on the input's."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from oddsift.report import sentences
from oddsift.report.html.page import clipped, embedded, weight
from oddsift.tables.spreadsheet import guarded

MOST_LISTED = 1000
_LIST_BYTES = 350_000
_VALUE_BYTES = 700_000

_MEASURES = {"pattern": "Pattern", "score": "Score", "p_value": "p-value", "q_value": "q-value"}
LIST_COLUMNS = ("row", "reason", *_MEASURES)  # of a ranked list; any others are the user's


class Examples(NamedTuple):
    """Records that can be marked, with their values as text. A pattern's have its `rule`."""

    rows: Sequence[int]
    values: pl.DataFrame
    rule: str = ""


def payload(
    patterns: dict[str, Examples],
    ranking: pl.DataFrame | None = None,
    ranked: Examples | None = None,
) -> dict[str, Any]:
    """All text in it is guarded against formulas, so the scripts can write it out as it is.

    `patterns` are keyed as their cards are, and `ranked` holds the records of `ranking`.
    """
    rules = pl.Series([clipped(pattern.rule) for pattern in patterns.values()], dtype=pl.String)
    room = _VALUE_BYTES - weight(embedded(rules.to_list()))
    names, values = _values([*([ranked] if ranked else []), *patterns.values()], room)
    return {
        "names": names,
        "values": values,
        "patterns": {
            key: {"rule": rule, "rows": rows}
            for key, rule in zip(patterns, guarded(rules.to_frame()).to_series(), strict=True)
            if (rows := [row for row in patterns[key].rows if row in values])
        },
        "list": None if ranking is None else _list(ranking),
    }


def _turns(source: Examples) -> list[float]:
    """When each record gets its room, from 0 to 1: a list's in order, a pattern's at random."""
    count = len(source.rows)
    order = np.random.default_rng(0).permutation(count) if source.rule else np.arange(count)
    return [place / count for place in order.tolist()]


def _values(
    sources: list[Examples], room: int
) -> tuple[list[str], dict[int, Sequence[str | None]]]:
    """Whole records, by row. If not all fit, each source keeps about the same share."""
    sources = [source for source in sources if source.values.width]
    if not sources:
        return [], {}
    table = guarded(pl.concat([source.values for source in sources], how="diagonal"))
    rows = [row for source in sources for row in source.rows]
    turns = [turn for source in sources for turn in _turns(source)]
    kept: dict[int, Sequence[str | None]] = {}
    room -= weight(embedded(table.columns))
    for place in np.argsort(turns, kind="stable").tolist():
        if room < 3 * table.width:
            break
        if (row := rows[place]) not in kept:
            record = table.row(place)
            # The row's number is written twice: as a key, and in its pattern.
            if (size := weight(embedded([record, row, row]))) <= room:
                kept[row] = record
                room -= size
    return (table.columns, kept) if kept else ([], {})


def _list(ranking: pl.DataFrame) -> dict[str, Any]:
    """A line has its rank, its row, its ID if any, its reason, and then its measures."""
    ids = [c.cast(pl.String) for c in ranking if c.name not in LIST_COLUMNS]
    measures = [c for c in ranking if c.name in _MEASURES and c.null_count() < len(c)]
    measures.sort(key=lambda cells: list(_MEASURES).index(cells.name))
    shown = guarded(pl.DataFrame([ranking["row"], *ids, ranking["reason"], *measures]))
    lines, room = [], _LIST_BYTES
    for rank, line in enumerate(shown.iter_rows(named=True), 1):
        cells = [rank, *(_cell(name, value) for name, value in line.items())]
        if (room := room - weight(embedded(cells))) < 0:
            break
        lines.append(cells)
    titles = _MEASURES | {"row": "Row", "reason": "Why"}
    columns = [{"name": "rank", "title": "#", "role": "rank"}]
    for name in map(clipped, shown.columns):
        role = "figure" if name in _MEASURES else "reason" if name == "reason" else "label"
        columns.append({"name": name, "title": titles.get(name, name), "role": role})
    return {"columns": columns, "lines": lines}


def _cell(name: str, value: object) -> object:
    """A measure comes with its spelling, so that the page and the terminal agree on it."""
    if isinstance(value, float):
        spelling = f"{value:.2f}" if name == "score" else sentences.probability(value)
        return [float(f"{value:.6g}"), spelling]
    return clipped(value) if isinstance(value, str) else value
