"""One value with far more records than a session or an order usually has."""

import numpy as np

from oddsift.patterns.regions import Region, Split, excesses
from oddsift.runtime.compiled import Ints


class RepeatSearch:
    """For columns whose values come and go, where any set of new values would stand out."""

    def __init__(self, codes: Ints, columns: Ints) -> None:
        self.columns, self.codes = columns.tolist(), codes

    def __call__(self, split: Split) -> list[Region]:
        regions = []
        for column, codes in zip(self.columns, self.codes, strict=True):
            sums = np.zeros(codes.max() + 1, np.int64)
            np.add.at(sums, codes, split.packed)
            value = excesses(sums, split.share).argmax()
            regions.append(Region(np.flatnonzero(codes == value), (column,), 0.0))
        return regions
