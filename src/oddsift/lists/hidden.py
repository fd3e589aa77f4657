"""What verdicts cost a result: the records that would have led it without them, and do not."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import polars as pl

from oddsift.lists.shortlist import highest
from oddsift.runtime.compiled import Floats
from oddsift.runtime.words import counted

_COLUMN = "hidden_by_verdicts"
_MOST_LEADING = 100


def leading(rows: int) -> int:
    """How many lines count as the head of a list that is not cut: a tenth, or 100 at most."""
    return min(_MOST_LEADING, rows // 10 + 1)


class Hidden(NamedTuple):
    records: int
    first: int | None  # they left this many first places; None if they left the list itself
    noun: str = "record"

    @classmethod
    def between(
        cls, before: Iterable[object], now: Iterable[object], first: int | None, noun: str
    ) -> Self:
        return cls(len(set(before) - set(now)), first, noun)

    @classmethod
    def by_scores(cls, before: Floats, now: Floats) -> Self:
        first = leading(len(now))
        return cls.between(highest(before, first), highest(now, first), first, "record")

    def __str__(self) -> str:
        place = "off the list" if self.first is None else f"out of the first {self.first:,}"
        return f"Verdicts moved {counted(self.records, self.noun)} {place}."


def counted_in(frame: pl.DataFrame, hidden: Hidden | None) -> pl.DataFrame:
    """With the count on every line, for formats that have no other place for it."""
    if hidden is None:
        return frame
    frame = frame.rename({_COLUMN: f"{_COLUMN}_input"}, strict=False)
    return frame.with_columns(pl.lit(hidden.records, pl.Int64).alias(_COLUMN))
