"""What a column gains from its parents, in leave-one-out log-likelihood.

A column's distribution given its parents is smoothed toward its marginal, with a strength that is
learned too. That lets a sparse pair (a user and their few commands) earn an edge, which BIC's
charge for every possible cell would refuse.
"""

from collections.abc import Sequence

import numpy as np

from oddsift.runtime.compiled import Floats, Ints, kernel, subkernel

STRENGTHS = np.array([0.25, 1.0, 4.0, 16.0, 64.0])


def smoothed_share(count: Floats, total: float, arity: int) -> Floats:
    """A value's marginal probability. Half a count goes to each value, and to one never seen."""
    return (count + 0.5) / (total + 0.5 * (arity + 1))


@subkernel
def _sorted_rows(codes: Ints, arities: Ints, family: Ints) -> Ints:
    """By counting sorts, with the last of the columns `family` as the most significant."""
    rows, spare = np.empty(codes.shape[1], np.uint32), np.empty(codes.shape[1], np.uint32)
    for place in range(len(rows)):
        rows[place] = place
    for column in family:
        values, starts = codes[column], np.zeros(arities[column] + 1, np.uint32)
        for value in values:
            starts[np.uint32(value + 1)] += 1
        for place in range(arities[column]):
            starts[place + 1] += starts[place]
        for row in rows:
            code = np.uint32(values[row])
            spare[starts[code]] = row
            starts[code] += 1
        rows, spare = spare, rows
    return rows


@subkernel
def _run_ends(codes: Ints, family: Ints, rows: Ints) -> Ints:
    """Where each run of equal rows ends; negative if the run is the last of its parents' values."""
    changes, ends, found = np.zeros(len(rows), np.int8), np.empty(len(rows), np.int64), 0
    for place in range(len(family)):
        values, sign = codes[family[place]], -1 if place else 1
        for k in range(len(rows) - 1):
            if values[rows[k]] != values[rows[k + 1]]:
                changes[k] = sign
    changes[-1] = -1
    for k in range(len(rows)):
        if changes[k]:
            ends[found] = (k + 1) * changes[k]
            found += 1
    return ends[:found]


@kernel
def _fill_gains(
    codes: Ints, arities: Ints, family: Ints, shares: Floats, candidates: Ints, gains: Floats
) -> None:
    """`family` is the child and then its parents, and `shares` the child's marginal."""
    rows, arity = _sorted_rows(codes, arities, family), 1
    ends = _run_ends(codes, family, rows)
    for candidate in candidates:
        arity = max(arity, arities[candidate])
    in_run, run_values = np.zeros(arity, np.int64), np.zeros(arity, np.int64)
    in_parents, parent_values = np.zeros(arity, np.int64), np.zeros(arity, np.int64)
    for index in range(len(candidates)):
        column = codes[candidates[index]]
        start = parents_seen = singles = 0
        for end in ends:
            seen, share = 0, shares[codes[family[0], rows[start]]]
            for row in rows[start : abs(end)]:
                code = np.uint32(column[row])
                if in_run[code] == 0:
                    run_values[seen] = code
                    seen += 1
                in_run[code] += 1
            start = abs(end)
            for each in range(seen):
                value = run_values[each]
                count, in_run[value] = in_run[value], 0
                if in_parents[value] == 0:
                    parent_values[parents_seen] = value
                    parents_seen += 1
                in_parents[value] += count
                singles += count == 1
                for k in range(len(STRENGTHS) if count > 1 else 0):
                    gains[index, k] += count * np.log((count - 1) / share + STRENGTHS[k])
            for each in range(parents_seen if end < 0 else 0):
                value = parent_values[each]
                count, in_parents[value] = in_parents[value], 0
                singles -= count == 1
                for k in range(len(STRENGTHS) if count > 1 else 0):
                    gains[index, k] -= count * np.log(count - 1 + STRENGTHS[k])
                parents_seen = 0
        for k in range(len(STRENGTHS)):
            gains[index, k] += singles * np.log(STRENGTHS[k])


class Sample:
    """The first rows of some codes, on which families are scored."""

    def __init__(self, codes: Ints, rows: int) -> None:
        self.codes = np.ascontiguousarray(codes[:, :rows])
        self.arities = self.codes.max(axis=1).astype(np.int64) + 1
        self.shares = [  # of each value among the other rows
            smoothed_share(counts - 1.0, self.codes.shape[1], len(counts))
            for counts in map(np.bincount, self.codes)
        ]

    def gains(self, child: int, parents: Sequence[int], candidates: Ints) -> Floats:
        """Candidates by strengths: the gain of `parents` and that one candidate over no parents."""
        gains, family = np.zeros((len(candidates), len(STRENGTHS))), np.array([child, *parents])
        _fill_gains(self.codes, self.arities, family, self.shares[child], candidates, gains)
        return gains
