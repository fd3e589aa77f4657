"""Records back as text, spelled so that their schema reads the same records again."""

import numpy as np
import polars as pl

from oddsift.tables.columns import Role
from oddsift.tables.formats.frames import as_text
from oddsift.tables.numbers import spelled
from oddsift.tables.records import Records
from oddsift.tables.times import DAY, NO_TIME, SECOND


def briefly(number: float) -> str:
    """For people: in full if that is short or the number is whole, else to six digits."""
    text = spelled(number)
    return text if len(text) <= 10 or "." not in text else f"{number:.6g}"


def as_written(records: Records) -> pl.DataFrame:
    """The ID, the time and every coded column that the table itself had. A gap is null."""
    schema = records.schema
    cells = {}
    if schema.id is not None and records.ids is not None:
        cells[schema.id] = as_text(records.ids)
    if schema.time is not None and records.times is not None:
        cells[schema.time] = _times(pl.Series(records.times).replace(NO_TIME, None), schema.steps)
    for index, column in enumerate(schema.columns[: len(records.codes)]):
        if column.role is Role.NUMBER:
            cells[column.name] = _numbers(pl.Series(records.numbers[schema.numeric.index(index)]))
        elif not column.derived:
            labels = pl.concat([column.values, records.unseen[index]])
            places = pl.Series(records.codes[index].astype(np.int64) - 1).replace(-1, None)
            cells[column.name] = labels.gather(places)
    return pl.DataFrame(cells)


def _numbers(numbers: pl.Series) -> pl.Series:
    """1.234 gets a fourth decimal, or its point could be taken for a mark of thousands."""
    return as_text(numbers).str.replace(r"^-?[1-9]\d{0,2}\.\d{3}$", "${0}0")


def _times(times: pl.Series, steps: bool) -> pl.Series:
    if steps:
        return as_text(times / SECOND)
    layout = "%Y-%m-%d %H:%M:%S%.f" if (times % DAY != 0).any() else "%Y-%m-%d"
    return times.cast(pl.Datetime("us")).dt.to_string(layout)
