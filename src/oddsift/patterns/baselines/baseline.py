"""What an ordinary batch is, and how far a region stands out from that."""

from collections.abc import Sequence
from typing import Protocol

from oddsift.patterns.regions import Split
from oddsift.runtime.compiled import Floats, Ints


class Baseline(Protocol):
    batch: Split
    weights: Floats  # of each row in a region's pooled count
    replicates: int | None  # how many ordinary batches there are; None for any number

    def replicate(self, number: int) -> Split: ...

    def scores(self, regions: Sequence[Ints], split: Split) -> Floats:
        """How far the rows of `split` are in excess in each region."""

    def expected(self, regions: Sequence[Ints]) -> Floats:
        """How many rows the real batch would have in each region, if it were ordinary."""
