"""Anomalous Group Detection: groups that a network refitted to them explains far better.

The refitted network keeps the structure, and its prior is the history's network with the weight
of `prior_weight` records. Each member is scored without itself, or any group would win. In a
column, a member whose value c members share, of the n with its parents' values, then scores

    log((c - 1) / chance + prior_weight) - log(n - 1 + prior_weight)

where `chance` is P(value | parents) in the history.
"""

import math
from typing import NamedTuple

import numpy as np

from oddsift.normal.gains import smoothed_share
from oddsift.patterns.published.finding import Finding, Group, Pool, mean_score, ranked
from oddsift.runtime.compiled import Floats, Ints, kernel, subkernel
from oddsift.runtime.messages import InputError
from oddsift.tables import Records
from oddsift.tables.keys import KeyIndex, row_keys

MOST_ROWS = 20_000


class Tallies(NamedTuple):
    """Two lines per column: its (parents, value) combinations, then its parents' combinations."""

    label: Ints  # [lines, rows]: the row's combination, numbered within the line
    chance: Floats  # [lines, rows]: of the row's combination; 1 for the parents alone
    prior_weight: float


class Agd:
    def __init__(self, pool: Pool, prior_weight: float, largest_group: int, groups: int) -> None:
        self.normal, self.surprise = pool.normal, pool.surprise()
        self.prior_weight, self.largest_group, self.groups = prior_weight, largest_group, groups
        self.log_chance = pool.per_row(self._log_chances)
        nodes = [self.normal.network.nodes[column] for column in self.normal.flaggable]
        lines = [line for node in nodes for line in ([*node.parents, node.column], node.parents)]
        self.labels = np.stack([KeyIndex(row_keys(pool.records.codes, x)).groups for x in lines])

    def _log_chances(self, records: Records, own: bool) -> Floats:
        """Rows by columns. A number has the chance of its bin, as in the refitted network."""
        chances = self.normal.cells(records, own).dependence[self.normal.flaggable]
        for position, column in enumerate(self.normal.flaggable):
            arity = self.normal.schema.columns[column].arity
            counts = self.normal.network.nodes[column].value_counts(arity)
            others = np.maximum(counts[np.minimum(records.codes[column], arity)] - own, 0)
            chances[position] += np.log(smoothed_share(others, counts.sum(), arity))
        return chances.T

    def tallies(self, rows: Ints) -> Tallies:
        label = np.stack([KeyIndex(row_keys(line[None, rows])).groups for line in self.labels])
        chance = np.ones(label.shape)
        # Leaving a row out, or not, gives one combination slightly different chances.
        for line, logs in zip(range(0, len(label), 2), self.log_chance[rows].T, strict=True):
            means = np.bincount(label[line], logs) / np.bincount(label[line])
            chance[line] = np.exp(means)[label[line]]
        return Tallies(label, chance, float(self.prior_weight))

    def __call__(self, rows: Ints) -> Finding:
        if len(rows) > MOST_ROWS:
            raise InputError(
                f"agd takes time in the square of the batch, and at most {MOST_ROWS:,} records, "
                f"not {len(rows):,}: use another method"
            )
        tallies, grown = self.tallies(rows), []
        covered = np.zeros(len(rows), np.bool_)
        for seed in np.argsort(-self.surprise[rows], kind="stable"):
            if not covered[seed]:  # a member would grow much the same group again
                members, by_column = grown_from(tallies, seed, self.largest_group)
                covered[members] = True
                columns = self.normal.flaggable[by_column > 0]
                grown.append((float(by_column.sum()), members, columns))

        groups, free = [], np.ones(len(rows), np.bool_)
        for score, members, columns in sorted(grown, key=lambda group: -group[0]):
            if len(members) > 1 and free[members].any():  # a record goes with its best group
                groups.append(Group(np.sort(rows[members[free[members]]]), columns, score))
                free[members] = False
        top = tuple(groups[: self.groups])
        return Finding(top, mean_score(top), ranked(rows, groups, self.surprise))


def grown_from(tallies: Tallies, seed: int, largest: int) -> tuple[Ints, Floats]:
    """The members of the group that grows from row `seed`, and each column's part of its score."""
    lines, rows = tallies.label.shape
    members, by_line = np.full(min(largest, rows), seed, np.int64), np.zeros(lines)
    size = _grow(tallies, np.zeros(rows), members, by_line)
    return members[:size], by_line[::2] + by_line[1::2]


@subkernel
def _term(count: int, chance: float, prior_weight: float) -> float:
    """What `count` members with one combination add up to, over what they would on their own."""
    return count * math.log1p((count - 1) / (chance * prior_weight)) if count else 0.0


@kernel
def _grow(tallies: Tallies, gain: Floats, members: Ints, by_line: Floats) -> int:
    """Add to `members[0]` the row that raises the score most, while one does. Returns the size."""
    label, chance, prior_weight = tallies
    row, size = members[0], 0
    while True:
        members[size], gain[row] = row, -math.inf
        for line in range(len(label)):
            joined, sign, count = label[line, row], 1 - 2 * (line & 1), 0
            for member in range(size):
                count += label[line, members[member]] == joined
            before = sign * _term(count, chance[line, row], prior_weight)
            now = sign * _term(count + 1, chance[line, row], prior_weight)
            change = sign * _term(count + 2, chance[line, row], prior_weight) - 2 * now + before
            by_line[line] += now - before
            for other in range(len(gain)):
                gain[other] += change if label[line, other] == joined else 0.0
        size += 1
        row, best = -1, 1e-9
        for other in range(len(gain)):
            if gain[other] > best:
                row, best = other, gain[other]
        if row < 0 or size == len(members):
            return size
