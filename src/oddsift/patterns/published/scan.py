"""`subset_scan`: the published search, for users who bring their own p-values."""

import numpy as np
from numpy.typing import ArrayLike

from oddsift.patterns.published import settings
from oddsift.patterns.published.search import Scanner, Subset, random_starts
from oddsift.runtime.compiled import Floats
from oddsift.runtime.messages import InputError

__all__ = ["Subset", "subset_scan"]

EXACT_COLUMNS = 11


def subset_scan(
    pvalues: ArrayLike,
    alpha_max: float = 0.1,
    restarts: int = 100,
    statistic: str = "berk-jones",
    seed: int = 0,
) -> Subset:
    """Find the rows and columns whose p-values are lowest together, by FGSS.

    `pvalues` is rows by columns, or rows by columns by 2 for ranges (least, greatest). The score
    is the `statistic`, "berk-jones" or "higher-criticism", at its best level up to `alpha_max`.
    With up to 11 columns the result is the exact maximum; with more, it is the best of `restarts`
    climbs from random sets of columns.

    The score is no significance test: pure noise has a best subset too, and often a large one.

    >>> found = subset_scan([[0.5, 0.9, 0.4], [0.01, 0.7, 0.02], [0.02, 0.3, 0.01]])
    >>> found.rows.tolist(), found.columns.tolist(), found.alpha
    ([1, 2], [0, 2], 0.02)
    """
    settings.check(alpha_max=alpha_max, restarts=restarts, statistic=statistic, seed=seed)
    low, high = _ranges(pvalues)
    starts = random_starts(restarts, low.shape[1], seed)
    scanner = Scanner(float(alpha_max), statistic == "higher-criticism", starts, EXACT_COLUMNS)
    return scanner.best_subset(low, high, np.ones(len(low), np.int32))


def _ranges(pvalues: ArrayLike) -> tuple[Floats, Floats]:
    try:
        given = np.asanyarray(pvalues)
        if given.dtype.kind not in "fiuO":
            raise TypeError(f"its type is {given.dtype}")
        table = np.ascontiguousarray(np.ma.filled(given.astype(np.float64, copy=False), np.nan))
    except (TypeError, ValueError) as error:
        raise InputError(f"pvalues must be a rectangular array of numbers: {error}") from error
    if table.ndim < 2 or table.shape[2:] not in ((), (2,)) or not table.size:
        raise InputError(
            "pvalues must be rows by columns, or rows by columns by 2 for ranges, with at least "
            f"one row and one column; its shape is {given.shape}"
        )
    if not (table.min() >= 0 and table.max() <= 1):
        place = np.argwhere(~((table >= 0) & (table <= 1)))[0]
        raise InputError(
            f"pvalues must lie from 0 to 1, but row {place[0]}, column {place[1]} "
            f"holds {str(table[tuple(place)]).replace('nan', 'NaN')}"
        )
    if table.ndim == 2:
        return table, table
    low, high = table[..., 0], table[..., 1]
    if (low > high).any():
        row, column = np.argwhere(low > high)[0]
        raise InputError(
            f"a range of pvalues must be (least, greatest), but row {row}, column {column} "
            f"holds ({low[row, column]}, {high[row, column]})"
        )
    return low, high
