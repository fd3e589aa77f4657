"""What a record shares with unusually many others of its batch, in words."""

import math
import operator
from collections.abc import Callable
from functools import lru_cache, reduce

import numpy as np
from numpy.typing import NDArray

from oddsift.lists.reasons import conditions
from oddsift.runtime.compiled import Floats
from oddsift.runtime.words import expected_count
from oddsift.tables import Records
from oddsift.tables.keys import KeyIndex, row_keys

HISTORY_ROWS = 50_000
_MOST_COLUMNS = 3
_LEAST_PART = 0.4  # of the score, in log odds
_MINOR = 0.25  # a column with less than this share of the leading one's part is passed over
_LEAST_RECORDS = 3
_LEAST_RATIO = 1.5
_LEAST_EVIDENCE = 2.5  # a log likelihood ratio; as much again for each column named
_COLUMN_COST = 1.5  # a further column is named only if it makes the surge this many times steeper

Values = list[tuple[int, int]]  # columns, each with a code


def surges(
    history: Records, sample: Records, records: Records, parts: Floats
) -> NDArray[np.object_]:
    """For each record, the surge in the columns that have its greatest `parts`, or else "".

    `sample` and `records` must be coded alike. Counts confirm the surge before it is told.
    """
    texts, steepest = np.full(len(records), "", object), np.zeros(len(records))
    count_old, count_new = _counter(history), _counter(sample)

    def compared(values: Values) -> tuple[str, float]:
        old, new = count_old(values), count_new(values)
        ratio = _confirmed_ratio(old, len(history), new, len(sample), len(values))
        if not ratio:
            return "", 0.0
        subject = conditions.all_of(records, *zip(*values, strict=True))
        expected = expected_count(old / len(history) * len(sample))
        counts = f"{new:,} in {len(sample):,} records, against {expected} expected"
        return f"it is part of a surge where {subject}: {counts}", ratio

    notable = np.flatnonzero(parts.sum(axis=0) > _LEAST_PART)
    leading = np.argsort(-parts[:, notable], axis=0, kind="stable")[:_MOST_COLUMNS]
    for size in range(1, len(leading) + 1):
        major = parts[leading[size - 1], notable] > _MINOR * parts[leading[0], notable]
        rows, columns = notable[major], np.sort(leading[:size, major], axis=0)
        if not len(rows):
            break
        cases = np.vstack([columns, records.codes[columns, rows]])
        index = KeyIndex(row_keys(cases))
        distinct = cases[:, index.firsts].T.tolist()
        found = [compared(list(zip(case[:size], case[size:], strict=True))) for case in distinct]
        told, ratios = np.array(found, object)[index.groups].T
        better = ratios > _COLUMN_COST * steepest[rows]
        texts[rows[better]], steepest[rows[better]] = told[better], ratios[better]
    return texts


def _counter(table: Records) -> Callable[[Values], int]:
    """Counts the rows that have all of some values. Each value's rows are the bits of an int."""

    @lru_cache(maxsize=4096)
    def rows_with(value: tuple[int, int]) -> int:
        return int.from_bytes(np.packbits(table.codes[value[0]] == value[1]).tobytes())

    return lambda values: reduce(operator.and_, map(rows_with, values)).bit_count()


def _confirmed_ratio(old: int, old_rows: int, new: int, new_rows: int, columns: int) -> float:
    """How many times more common the values are in the batch, or 0 if chance could explain it."""
    ratio = new / new_rows / ((old + 1) / old_rows)
    if new < _LEAST_RECORDS or ratio < _LEAST_RATIO:
        return 0.0
    pooled = (old + new) / (old_rows + new_rows)
    evidence = new * math.log(new / new_rows / pooled)
    evidence += old * math.log(max(old, 1) / old_rows / pooled)
    return ratio if evidence >= _LEAST_EVIDENCE * (1 + columns) else 0.0
