"""History and batch side by side, so that every search treats them alike."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from oddsift.normal import Normal
from oddsift.patterns.items import Items
from oddsift.runtime.compiled import Flags, Floats, Ints
from oddsift.tables import Records

PART_ROWS = 200_000  # a large pool is worked through in parts, which bounds scratch memory


@dataclass(frozen=True)
class Pool:
    """The first `history_rows` of `records` are from the reference; the batch follows."""

    normal: Normal
    records: Records
    history_rows: int
    columns: Ints  # those that a finding may be about
    passing: tuple[int, ...] = ()  # those among them whose values come and go

    @classmethod
    def of(cls, normal: Normal, reference_rows: Ints, *others: Records) -> Self:
        records = Records.concat([normal.reference.take(reference_rows), *others])
        columns = np.flatnonzero([not column.context for column in normal.schema.columns])
        return cls(normal, records, len(reference_rows), columns)

    def __len__(self) -> int:
        return len(self.records)

    def only(self, kept: Flags) -> Self:
        """The same rows, with findings limited to the columns marked."""
        narrower = replace(self, columns=self.columns[kept])
        vars(narrower)["items"] = self.items.only(kept)  # spares cutting the columns again
        return narrower

    @cached_property
    def items(self) -> Items:
        return Items.of(self.records, self.columns)

    @cached_property
    def dependence(self) -> Floats:
        """Columns of the items by rows: log P(value | parents) - log P(value) in the history."""
        modelled = self.columns[self.columns < self.normal.schema.modelled]
        dependence = np.zeros((len(self.columns), len(self)), np.float32)
        cuts = np.union1d(np.arange(0, len(self), PART_ROWS), [self.history_rows, len(self)])
        for start, stop in pairwise(cuts.tolist()):
            part, own = self.records.take(slice(start, stop)), stop <= self.history_rows
            dependence[: len(modelled), start:stop] = self.normal.cells(part, own).dependence[
                modelled
            ]
        return dependence
