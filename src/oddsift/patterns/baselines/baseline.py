"""What an ordinary batch is, and how far a region stands out from that."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from oddsift.patterns.regions import Split
from oddsift.runtime.compiled import Floats, Ints


class Weighed(NamedTuple):
    """For each region."""

    scores: Floats
    expected: Floats  # rows of the batch, if it were ordinary


class Baseline(Protocol):
    batch: Split
    weights: Floats  # of each row in a region's pooled count
    replicates: int | None  # how many ordinary batches there are; None for any number

    def replicate(self, number: int) -> Split: ...

    def weigh(self, regions: Sequence[Ints], split: Split) -> Weighed: ...
