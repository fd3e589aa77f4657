"""Records that come in units: a session, an order with several lines, a line that was retried.

Every batch has only new values in a column that names the unit, so that is no finding. And a
shuffle must move a unit whole, or every unit of the real batch would look like a surge.
"""

import numpy as np

from oddsift.patterns.pool import Pool
from oddsift.runtime.compiled import Flags, Ints
from oddsift.tables.keys import KeyIndex, row_keys

_LEAST_VALUES = 20
_LEAST_EXPECTED = 10.0
_MOST_CARRIED = 0.25
_LARGEST_BURST, _ALIKE = 10, 0.7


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


def passing_columns(pool: Pool, earlier: Flags, later: Flags) -> list[int]:
    """Of the columns that the history showed to be like IDs, those that repeat and turn over.

    In any other column, a batch of new values is a finding.
    """
    records = pool.records
    like_ids = [c for c in pool.columns.tolist() if c >= records.schema.modelled]
    return [column for column in like_ids if _turns_over(records.codes[column], earlier, later)]


def units(pool: Pool) -> Ints | None:
    """Each row's unit: its value in the coarsest passing column, or else its burst of copies."""
    records, in_batch = pool.records, np.arange(len(pool)) >= pool.history_rows
    if pool.passing:
        columns = records.codes[list(pool.passing)]
        codes = min(columns, key=lambda column: np.count_nonzero(np.bincount(column)))
        alone = codes.max() + 1 + np.arange(len(codes))  # a missing value joins no records
        named: Ints = np.where(codes > 0, codes, alone)
        return named
    numbers = records.numbers.clip(-1e38, 1e38).astype(np.float32).view(np.int32)
    keys = row_keys(records.codes, range(records.schema.modelled)) + 2 * row_keys(numbers)
    copies = KeyIndex(keys).groups + 1
    if not in_batch.any() or not _turns_over(copies, ~in_batch, in_batch):
        return None
    # Bursts are small, and as common in the batch as in the history. Records that are equal by
    # chance are neither, and if none of them carries over, the batch has changed.
    sizes = np.bincount(copies)[copies]
    before, after = np.mean(sizes[~in_batch] > 1), np.mean(sizes[in_batch] > 1)
    return copies if np.median(sizes) <= _LARGEST_BURST and after > _ALIKE * before else None
