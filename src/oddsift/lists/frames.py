"""The columns of a ranked list: labels, figures, reasons and the records' own values."""

from dataclasses import replace

import polars as pl

from oddsift.lists.scorers import Scorer, reasons_of
from oddsift.lists.shortlist import Shortlist, highest
from oddsift.ranking.calibration import Tally
from oddsift.runtime.compiled import Floats, Ints
from oddsift.tables import Records, Schema
from oddsift.tables.formats.frames import as_text
from oddsift.tables.text import as_written

_OF_LISTS = ("row", "score", "p_value", "q_value", "reason", "pattern")
OF_GROUPS = (*_OF_LISTS, "records")


def free_name(name: str, schema: Schema, ours: tuple[str, ...] = _OF_LISTS) -> str:
    """A name for one of the user's columns that is none of `ours`."""
    if name in ours:
        name += "_input"
        while name in schema.names:
            name += "_input"
    return name


def labelled(
    schema: Schema, positions: Ints, ids: pl.Series | None, ours: tuple[str, ...] = _OF_LISTS
) -> list[pl.Series]:
    """The row numbers, and the id column if there is one."""
    rows = pl.Series("row", positions, pl.Int64)
    return [rows] if ids is None else [rows, ids.alias(free_name(schema.id or "", schema, ours))]


def cells(records: Records, index: int) -> pl.Series:
    """One modelled column as text, with null for a missing value."""
    schema = records.schema
    if index in schema.numeric:
        return as_text(pl.Series(records.numbers[schema.numeric.index(index)]))
    gap = pl.Series([None], dtype=pl.String)
    labels = pl.concat([gap, schema.columns[index].values, records.unseen[index]])
    return labels.gather(records.codes[index])


def values_of(records: Records, ours: tuple[str, ...] = _OF_LISTS) -> list[pl.Series]:
    schema = records.schema
    written = as_written(replace(records, ids=None))
    return [
        cells.alias(free_name(cells.name, schema, ours))
        for cells in written
        if cells.name != schema.id
    ]


def ranked(
    scorer: Scorer, found: Shortlist, tally: Tally, shown: Floats, top: int | None, values: bool
) -> pl.DataFrame:
    """The list in the order of the `shown` scores. Its p-values follow from those `found`."""
    rows = highest(shown, top or len(shown))
    found, shown = found.take(rows), shown[rows]
    records = found.records
    columns = [
        *labelled(records.schema, found.positions, records.ids),
        pl.Series("score", shown),
        pl.Series("p_value", scorer.calibration.pvalues(found.scores)),
        pl.Series("q_value", tally.qvalues(found.scores)),
        reasons_of(scorer, records, found.positions, found.scores),
        *(values_of(records) if values else []),
    ]
    return pl.DataFrame(columns).sort("score", descending=True, maintain_order=True)
