"""The detail behind a score, for each record and column."""

from collections.abc import Iterable
from numbers import Integral

import numpy as np
import polars as pl

from oddsift.lists import frames
from oddsift.lists.reasons.rarity import Rarities, Rarity
from oddsift.runtime.checks import whole_number
from oddsift.runtime.compiled import Floats, Ints
from oddsift.runtime.messages import InputError
from oddsift.tables import Column, Records

_OF_RARITIES = pl.Schema(
    {
        "column": pl.String,
        "given": pl.String,
        "count": pl.Int64,
        "out_of": pl.Int64,
        "usual": pl.String,
        "reason": pl.String,
    }
)
_COLUMNS = ("column", "value", "given", "count", "out_of", "usual", "contribution", "reason")


def row_numbers(rows: int | Iterable[int]) -> Ints:
    listed = [rows] if isinstance(rows, Integral) or not isinstance(rows, Iterable) else rows
    checked = [whole_number("a row", row, least=0) for row in listed]
    if max(checked, default=0) >= 2**63:
        raise InputError(f"there is no row {max(checked)}")
    return np.array(checked, np.int64)


def explained(rarities: Rarities, records: Records, positions: Ints, parts: Floats) -> pl.DataFrame:
    """`parts` is modelled columns by rows, and NaN where the detector has no parts."""
    schema = records.schema
    labels = frames.labelled(schema, positions, records.ids, ("row", *_COLUMNS))
    facts: list[tuple[object, ...]] = []
    places, values = [], []
    for index, column in enumerate(schema.columns[: schema.modelled]):
        distinct, which = rarities.of(index, records)
        places.append(len(facts) + which)
        facts += [_cells(column, rarity) for rarity in distinct]
        values.append(frames.cells(records, index))
    details = pl.DataFrame(facts, _OF_RARITIES, orient="row")[np.concatenate(places)].with_columns(
        value=pl.concat(values), contribution=pl.Series(parts.ravel(), nan_to_null=True)
    )
    # Line `column * len(records) + record` of the details, record by record.
    order = np.argsort(-parts, axis=0, kind="stable") * len(records) + np.arange(len(records))
    of_records = pl.DataFrame(labels)[np.repeat(np.arange(len(records)), schema.modelled)]
    return of_records.hstack(details[order.T.ravel()].select(_COLUMNS))


def _cells(column: Column, rarity: Rarity) -> tuple[object, ...]:
    usual = rarity.usual.removeprefix("usually ").removeprefix("most often ")
    reason = None if column.context else rarity.reason or None
    return column.name, rarity.given or None, rarity.seen, rarity.out_of, usual, reason
