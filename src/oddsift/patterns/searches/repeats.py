"""One value with far more records than a session or an order usually has."""

import numpy as np

from oddsift.patterns.regions import Region, Split, excesses
from oddsift.runtime.compiled import Floats, Ints


class RepeatSearch:
    """For columns whose values come and go, where any set of new values would stand out."""

    def __init__(self, codes: Ints, columns: Ints, weights: Floats) -> None:
        self.columns, self.codes = columns.tolist(), codes
        self.pooled = [np.bincount(column, weights) for column in codes]

    def __call__(self, split: Split) -> list[Region]:
        regions = []
        for column, codes, pooled in zip(self.columns, self.codes, self.pooled, strict=True):
            scores = excesses(
                np.bincount(codes[split.rows], None, len(pooled)), pooled, split.share
            )
            regions.append(Region(np.flatnonzero(codes == scores.argmax()), (column,), 0.0))
        return regions
