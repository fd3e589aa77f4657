"""A table as integer codes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddsift.runtime import workers
from oddsift.runtime.compiled import Flags, Floats, Ints
from oddsift.tables.columns import NO_LABELS, Column, Role
from oddsift.tables.formats.frames import stacked
from oddsift.tables.labels import code_labels
from oddsift.tables.numbers import spelled

if TYPE_CHECKING:
    from oddsift.tables.schema import Schema

MISSING = "missing"
_CELLS_PER_JOB = 1_000_000


@dataclass(frozen=True, eq=False)
class Records:
    """Code 0 is missing; from a column's `arity` up, each never-seen value has a code of its own.

    Those codes hold within one Records and what is taken from it. `concat` makes them comparable.
    """

    schema: "Schema"
    codes: Ints  # int32[columns, rows]
    numbers: Floats  # float64[schema.numeric, rows]; NaN is missing, all else is finite
    times: Ints | None  # microseconds since 1970, or NO_TIME
    ids: pl.Series | None
    unseen: tuple[pl.Series, ...]  # by column, the labels of the codes from `arity` up

    def __len__(self) -> int:
        return int(self.codes.shape[1])

    def take(self, rows: Ints | Flags | Sequence[int] | slice) -> "Records":
        if isinstance(rows, slice):
            chosen = np.arange(*rows.indices(len(self)))
        else:
            chosen = np.asarray(rows)
            chosen = np.flatnonzero(chosen) if chosen.dtype == bool else chosen.astype(np.intp)
        return replace(
            self,
            codes=self.codes.take(chosen, axis=1),
            numbers=self.numbers.take(chosen, axis=1),
            times=None if self.times is None else self.times[chosen],
            ids=None if self.ids is None else self.ids.gather(chosen),
        )

    def label(self, column: int, code: int) -> str:
        """What a code stands for: a value, or the range of a bin."""
        known, code = self.schema.columns[column], int(code)
        if code == 0:
            return MISSING
        if known.role is Role.NUMBER:
            return _bin_label(known, code)
        if code < known.arity:
            return str(known.values[code - 1])
        return str(self.unseen[column][code - known.arity])

    def value(self, column: int, row: int) -> str:
        if self.schema.columns[column].role is Role.NUMBER and self.codes[column, row]:
            return spelled(self.numbers[self.schema.numeric.index(column), row])
        return self.label(column, self.codes[column, row])

    def under(self, schema: "Schema") -> "Records":
        """The same records, coded for an extension of their schema."""
        return Records.concat([self], schema)

    @staticmethod
    def concat(parts: Sequence["Records"], schema: "Schema | None" = None) -> "Records":
        """The parts' rows in order, under `schema` or else the most extended of their schemas.

        Equal never-seen values get equal codes, and labels that no row uses are let go.
        """
        schema = schema or max(
            (part.schema for part in reversed(parts)), key=lambda s: sum(c.arity for c in s.columns)
        )
        width = min(len(part.codes) for part in parts)
        codes = _side_by_side([part.codes[:width] for part in parts])
        unseen = [_unify(parts, i, schema.columns[i], codes[i]) for i in range(width)]
        times = [part.times for part in parts if part.times is not None]
        ids = [part.ids.to_frame("id") for part in parts if part.ids is not None]
        return Records(
            schema,
            codes,
            _side_by_side([part.numbers for part in parts]),
            np.concatenate(times) if len(times) == len(parts) else None,
            stacked(ids).to_series().alias(schema.id or "") if len(ids) == len(parts) else None,
            tuple(unseen),
        )

    def to_state(self) -> dict[str, Any]:
        """Everything but the schema, with the codes in the narrowest type that holds them."""
        lean = self.under(self.schema)
        return {
            "codes": lean.codes.astype(np.min_scalar_type(lean.codes.max(initial=0))),
            "numbers": lean.numbers,
            "times": lean.times,
            "ids": lean.ids,
            "unseen": {str(i): labels for i, labels in enumerate(lean.unseen) if len(labels)},
        }

    @classmethod
    def from_state(cls, state: dict[str, Any], schema: "Schema") -> "Records":
        codes = np.array(state["codes"], np.int32, order="C")
        numbers = np.array(state["numbers"], np.float64, order="C")
        unseen = tuple(state["unseen"].get(str(i), NO_LABELS) for i in range(len(codes)))
        sizes = [c.arity + len(labels) for c, labels in zip(schema.columns, unseen, strict=False)]
        # Kernels index by these codes unchecked, so a damaged file must be stopped here.
        if codes.min(initial=0) < 0 or np.any(codes.max(axis=1, initial=0) >= sizes):
            raise ValueError("a code lies outside its column's values")
        if numbers.shape != (len(schema.numeric), codes.shape[1]) or len(codes) < schema.modelled:
            raise ValueError("the records do not fit the schema")
        return cls(schema, codes, numbers, state["times"], state["ids"], unseen)


def _side_by_side(parts: list[NDArray[Any]]) -> NDArray[Any]:
    """Arrays of columns by rows as one, copied on all threads."""
    whole = np.empty((len(parts[0]), sum(part.shape[1] for part in parts)), parts[0].dtype)

    def fill(span: tuple[int, int]) -> None:
        np.concatenate([part[slice(*span)] for part in parts], axis=1, out=whole[slice(*span)])

    workers.each(fill, workers.spans(len(whole), 1 + _CELLS_PER_JOB // (1 + whole.shape[1])))
    return whole


def _bin_label(column: Column, code: int) -> str:
    """The outer bins are open, since they also take what lies beyond the history's range."""
    edges = column.edges
    if len(edges) == 0:
        return "any number"
    if code == len(edges) + 1:
        return f"{spelled(edges[-1])} or more"
    top = edges[code - 1]
    if code == 1:
        return f"below {spelled(top)}"
    bottom = edges[code - 2]
    if not column.whole:
        return f"{spelled(bottom)} to under {spelled(top)}"
    return spelled(bottom) if top - bottom == 1 else f"{spelled(bottom)} to {spelled(top - 1)}"


def _unify(parts: Sequence[Records], index: int, column: Column, codes: Ints) -> pl.Series:
    """Renumber in `codes`, which joins the parts' own, the values that were new to a part."""
    positions, places, labels = [], [], []
    start = count = 0
    for part in parts:
        if len(part.unseen[index]):
            arity = part.schema.columns[index].arity
            rows = np.flatnonzero(part.codes[index] >= arity)
            used, place = np.unique(part.codes[index][rows] - arity, return_inverse=True)
            positions.append(start + rows)
            places.append(count + place)
            labels.append(part.unseen[index].gather(used))
            count += len(used)
        start += len(part)
    if count == 0:
        return NO_LABELS
    renumbered, unseen = code_labels(column, pl.concat(labels))
    codes[np.concatenate(positions)] = renumbered[np.concatenate(places)]
    return unseen
