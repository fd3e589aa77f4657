"""Sparse counts of value combinations: memory follows what was observed, and counts add up."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from oddsift.runtime.compiled import Floats, Ints
from oddsift.tables.keys import KeyIndex, row_keys


@dataclass(frozen=True)
class Counts:
    """How often each observed combination of some columns came."""

    combinations: Ints  # columns by distinct combinations
    counts: Floats

    @classmethod
    def of(cls, codes: Ints, columns: Sequence[int], weights: Floats | None = None) -> Self:
        index = KeyIndex(row_keys(codes, columns))
        counts = np.bincount(index.groups, weights, len(index.firsts)).astype(np.float64)
        return cls(codes[np.ix_(np.array(columns, np.int64), index.firsts)], counts)

    @classmethod
    def total(cls, parts: Sequence[Self]) -> Self:
        combinations = np.hstack([part.combinations for part in parts])
        counts = np.concatenate([part.counts for part in parts])
        return cls.of(combinations, range(len(combinations)), counts)

    def __add__(self, other: Self) -> Self:
        return self.total([self, other])

    def summed_to(self, positions: Sequence[int]) -> Self:
        """The counts of some of these columns, given by their positions here."""
        return self.of(self.combinations, positions, self.counts)

    @cached_property
    def _index(self) -> KeyIndex:
        return KeyIndex(row_keys(self.combinations))

    def at(self, codes: Ints, columns: Sequence[int] | None = None) -> Floats:
        """The count of each row's combination in `columns`; 0 where it was never seen."""
        found = self._index.find(row_keys(codes, columns))
        return np.where(found >= 0, self.counts[found], 0.0)

    def to_state(self) -> dict[str, Any]:
        return {"combinations": self.combinations, "counts": self.counts}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(state["combinations"], state["counts"])
