"""Records that come in units: a session, an order with several lines, a line that was retried.

Every batch has only new values in a column that names the unit, so that is no finding. And a
shuffle must move a unit whole, or every unit of the real batch would look like a surge.
"""

from typing import NamedTuple

import numpy as np

from oddsift.normal.counts import KeyIndex, row_keys
from oddsift.patterns.pool import Pool
from oddsift.runtime.compiled import Flags, Ints

_LEAST_VALUES = 20
_LEAST_EXPECTED = 10.0
_MOST_CARRIED = 0.25


class Turnover(NamedTuple):
    columns: list[int]  # whose values come and go
    units: Ints | None  # of each row of the pool


def _turns_over(codes: Ints, earlier: Flags, later: Flags) -> bool:
    """Whether far fewer values are in both sets of rows than a shuffle would put there."""
    size = int(codes.max()) + 1
    if size <= _LEAST_VALUES:
        return False
    before, after = (np.bincount(codes[rows], minlength=size)[1:] for rows in (earlier, later))
    if np.count_nonzero(before > 1) < _LEAST_VALUES:
        return False
    counts = before + after
    share, counts = after.sum() / counts.sum(), counts[counts > 1]
    expected = (1 - share**counts - (1 - share) ** counts).sum()
    carried = np.count_nonzero((before > 0) & (after > 0))
    return bool(expected >= _LEAST_EXPECTED and carried < _MOST_CARRIED * expected)


def turnover(pool: Pool, earlier: Flags, later: Flags) -> Turnover:
    """As seen between two sets of the pool's rows."""
    records = pool.records
    named = [c for c in pool.columns.tolist() if _turns_over(records.codes[c], earlier, later)]
    if named:
        codes = min(records.codes[named], key=lambda column: np.count_nonzero(np.bincount(column)))
        alone = codes.max() + 1 + np.arange(len(codes))  # a missing value joins no records
        return Turnover(named, np.where(codes > 0, codes, alone))
    numbers = records.numbers.clip(-1e38, 1e38).astype(np.float32).view(np.int32)
    values = row_keys(records.codes, range(records.schema.modelled)) + 2 * row_keys(numbers)
    copies = KeyIndex(values).groups + 1
    return Turnover([], copies if _turns_over(copies, earlier, later) else None)
