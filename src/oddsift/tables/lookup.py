"""Finding strings among known ones by their 64-bit hashes, four times as fast as an Enum cast."""

import secrets
from collections.abc import Sequence

import numpy as np
import polars as pl

from oddsift.runtime.compiled import Ints

NOT_FOUND = -1
_SEED = secrets.randbits(32)  # so that nobody can prepare a value that passes for another


def hashed(columns: Sequence[pl.Series]) -> list[Ints]:
    """The hashes of text columns of one length, worked out in parallel."""
    if not columns:
        return []
    frame = pl.DataFrame({str(place): cells for place, cells in enumerate(columns)})
    return [cells.to_numpy() for cells in frame.select(pl.all().hash(_SEED)).get_columns()]


class Lookup:
    """Null has code 0, and the values follow from 1. Valid only in the process that made it."""

    def __init__(self, values: pl.Series) -> None:
        [self.hashes] = hashed([pl.concat([pl.Series([None], dtype=pl.String), values])])
        self.order = np.argsort(self.hashes)
        self.sorted = self.hashes[self.order]
        self.slots = np.zeros(max(4096, 4 << len(values).bit_length()), np.int32)
        # Where two values share a slot, the earlier and more frequent one keeps it.
        slots = self._slot(self.hashes)
        taken, first, counts = np.unique(slots, return_index=True, return_counts=True)
        self.slots[taken] = first
        self.shared = np.zeros(len(self.slots), np.bool_)
        self.shared[taken[counts > 1]] = True

    def find(self, hashes: Ints, out: Ints) -> bool:
        """Write each hash's code, or NOT_FOUND, to `out`. Returns whether all were found."""
        self.slots.take(self._slot(hashes), out=out, mode="clip")
        unsettled = self.hashes.take(out, mode="clip") != hashes
        if not unsettled.any():
            return True
        out[unsettled] = NOT_FOUND
        rows = np.flatnonzero(unsettled)
        rows = rows[self.shared[self._slot(hashes[rows])]]
        codes = self.order.take(np.searchsorted(self.sorted, hashes[rows]), mode="clip")
        out[rows] = np.where(self.hashes[codes] == hashes[rows], codes, NOT_FOUND)
        return bool(out.min() > NOT_FOUND)

    def _slot(self, hashes: Ints) -> Ints:
        return (hashes & np.uint64(len(self.slots) - 1)).view(np.int64)
