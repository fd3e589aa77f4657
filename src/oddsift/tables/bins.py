"""The one rule by which numbers are cut into bins."""

import numpy as np

from oddsift.runtime.compiled import Floats, Ints

BINS = 10


def bin_edges(values: Floats, most: int = BINS) -> Floats:
    """Edges of about `most` equal-count bins; NaN is passed over.

    A number's bin is `searchsorted(edges, number, side="right")`. Every edge is one of the values,
    so no bin is empty. A value that alone would fill a bin has a bin to itself, which can take the
    count of bins past `most`, but never past twice that.
    """
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    return counted_edges(distinct, counts, most)


def counted_edges(distinct: Floats, counts: Ints, most: int = BINS) -> Floats:
    """`bin_edges`, given the sorted distinct values and how often each occurs."""
    if len(distinct) <= most:
        return distinct[1:].astype(np.float64)
    heavy = np.flatnonzero(counts * most >= counts.sum())
    counts = counts.copy()
    counts[heavy] = 0
    light_before = np.cumsum(counts) - counts / 2
    light_bins = max(most - len(heavy), 1)
    shares = np.arange(1, light_bins) * (counts.sum() / light_bins)
    starts = np.unique(np.concatenate([np.searchsorted(light_before, shares), heavy, heavy + 1]))
    return np.asarray(distinct[starts[(starts > 0) & (starts < len(distinct))]], np.float64)


def bin_codes(numbers: Floats, edges: Floats, out: Ints) -> None:
    """Write `1 + searchsorted(edges, numbers, side="right")` to `out`, and 0 for NaN.

    With so few edges, one comparison for each is several times as fast as a binary search.
    """
    step = 2**19 // (len(edges) + 1)  # so that the comparisons stay in the cache
    for start in range(0, len(numbers), step):
        part = numbers[start : start + step]
        passed = (part >= edges[:, None]).view(np.uint8).sum(axis=0, dtype=np.uint8)
        out[start : start + step] = passed + (part == part)
