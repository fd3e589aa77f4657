"""The data that a page's scripts work on, cut to a size that does not depend on the input's."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import polars as pl

from oddsift.report import wording
from oddsift.report.html.page import clipped, embedded, weight
from oddsift.report.spreadsheet import guarded

MOST_LISTED = 1000
MOST_EXAMPLES = 200  # of a pattern, in the saved verdicts
_LIST_BYTES = 350_000
_VALUE_BYTES = 800_000

_TITLES = {
    "rank": "#",
    "row": "Row",
    "records": "Records",
    "pattern": "Pattern",
    "score": "Score",
    "p_value": "p-value",
    "q_value": "q-value",
    "reason": "Why",
}


class Examples(NamedTuple):
    """Records that can be marked: their rows in the input, and their values as text."""

    rows: Sequence[int]
    values: pl.DataFrame
    rule: str = ""


def payload(
    listed: pl.DataFrame | None, ranked: Examples | None, patterns: dict[str, Examples]
) -> dict[str, Any]:
    """All text in it is guarded against formulas, so the scripts can write it out as it is.

    `listed` has the columns to show for the `ranked` records. `patterns` are by their cards' IDs.
    """
    sources = [*([ranked] if ranked else []), *patterns.values()]
    names, values = _values(sources)
    rules = guarded(pl.DataFrame({"rule": [p.rule for p in patterns.values()]}, {"rule": str}))
    return {
        "names": names,
        "values": values,
        "patterns": {
            key: {"rule": rule, "rows": rows}
            for (key, examples), rule in zip(patterns.items(), rules["rule"], strict=True)
            if (rows := [row for row in examples.rows if row in values])
        },
        "list": None if listed is None else _list(listed),
    }


def _values(sources: list[Examples]) -> tuple[list[str], dict[int, Sequence[str | None]]]:
    """Whole records by row. If not all fit, each source keeps the same share, from its start."""
    sources = [source for source in sources if source.values.width]
    if not sources:
        return [], {}
    table = guarded(pl.concat([source.values for source in sources], how="diagonal"))
    rows = [row for source in sources for row in source.rows]
    turns = [place / len(source.rows) for source in sources for place in range(len(source.rows))]
    kept: dict[int, Sequence[str | None]] = {}
    room = _VALUE_BYTES - weight(embedded(table.columns))
    for place in sorted(range(len(rows)), key=turns.__getitem__):
        if rows[place] not in kept:
            record = table.row(place)
            # The row's number is written twice: as a key, and in its pattern.
            if (size := weight(embedded([record, rows[place], rows[place]]))) <= room:
                kept[rows[place]] = record
                room -= size
    return (table.columns, kept) if kept else ([], {})


def _list(listed: pl.DataFrame) -> dict[str, Any]:
    shown = guarded(listed.with_row_index("rank", 1) if "rank" not in listed else listed)
    lines, room = [], _LIST_BYTES
    for line in shown.iter_rows(named=True):
        cells = [_cell(name, value) for name, value in line.items()]
        if (room := room - weight(embedded(cells))) < 0:
            break
        lines.append(cells)
    columns = [{"name": name, "title": _TITLES.get(name, name)} for name in shown.columns]
    return {"columns": columns, "lines": lines}


def _cell(name: str, value: object) -> object:
    """A measure comes with its spelling, so that the page and the terminal agree on it."""
    if name in ("p_value", "q_value") and isinstance(value, float):
        return [float(f"{value:.6g}"), wording.probability(value)]
    if name == "score" and isinstance(value, float):
        return [float(f"{value:.6g}"), f"{value:.1f}"]
    return clipped(value) if isinstance(value, str) else value
