"""A group's own distribution, and so how much likelier each record is under it than under normal.

In each column the group is a mixture of five accounts: normal; its own values; its own bins, for
numbers; any value at all; and the usual values, unrelated to the other columns. The last two are
Helman and Bhangoo's uniform and independence surrogates. The weights are fitted with each member
left out, so a group of unrelated records earns nothing.
"""

import numpy as np

from oddsift.patterns.pool import Pool
from oddsift.patterns.regions import Split, excesses
from oddsift.runtime.compiled import Floats, Ints

_PRIOR = np.array([1.0, 0.1, 0.1, 0.1, 0.1])
_LEAST_GAIN = 2.0
_MOST_MEMBERS = 1_000
_STEPS = 15
_ALIKE = 10.0  # nats for a typical member


class GroupModel:
    def __init__(self, pool: Pool) -> None:
        items = self.items = pool.items
        self.pool = pool
        positions = range(len(items.columns))
        counts = np.concatenate([items.counts(p, slice(pool.history_rows)) for p in positions])
        self.column_of = np.repeat(positions, np.diff(items.starts))
        self.shares = (counts + 0.5) / pool.history_rows
        # A bin is named by its first item; a category is a bin of one.
        starts_bin = np.diff(items.codes, prepend=-2) != 0
        starts_bin[items.starts[:-1]] = True
        self.bin_of = np.cumsum(starts_bin) - 1
        self.bin_shares = (np.bincount(self.bin_of, counts)[self.bin_of] + 0.5) / pool.history_rows
        self.uniform = items.distinct / np.bincount(self.column_of, items.distinct)[self.column_of]

    def _accounts(self, counts: Floats, others: int, left_out: int) -> Floats:
        """For each item: its probability under each account but the first, over its share."""
        in_bin = np.bincount(self.bin_of, counts)[self.bin_of]
        own = np.maximum(counts - left_out, 0) / others / self.shares
        binned = np.maximum(in_bin - left_out, 0) / others / self.bin_shares
        return np.array([own, binned, self.uniform / self.shares, np.ones(len(counts))])

    def log_ratios(self, members: Ints) -> Floats:
        """For each row of the pool: log P(row | group) - log P(row | normal), itself left out."""
        members = members[:: -(-len(members) // _MOST_MEMBERS)]
        items, dependence = self.items, self.pool.dependence
        held = items.of_rows[:, members] + items.starts[:-1, None]
        counts = np.bincount(held.ravel(), minlength=len(self.shares)).astype(float)
        ratios = self._accounts(counts, max(len(members) - 1, 1), 1)[:, held]
        ratios = np.vstack([np.ones((1, *held.shape)), ratios * np.exp(-dependence[:, members])])
        weights = np.full((len(_PRIOR), len(held), 1), 1 / len(_PRIOR))
        for _ in range(_STEPS):
            parts = weights * ratios
            weights = (parts / parts.sum(axis=0)).sum(axis=2, keepdims=True) + _PRIOR[:, None, None]
            weights /= weights.sum(axis=0)
        of_members = np.log((weights * ratios).sum(axis=0))
        telling = np.flatnonzero(of_members.sum(axis=1) > _LEAST_GAIN)
        mixed = (weights[1:, self.column_of, 0] * self._accounts(counts, len(members), 0)).sum(0)
        log_ratios = np.zeros(len(self.pool), np.float32)
        for position in telling.tolist():
            table = mixed[items.span(position)].astype(np.float32)
            unusual = table[items.of_rows[position]] * np.exp(-dependence[position])
            log_ratios += np.log(np.float32(weights[0, position, 0]) + unusual)
        log_ratios[members] = of_members[telling].sum(axis=0)
        return log_ratios

    def are_unlike(self, ones: Ints, others: Ints) -> bool:
        """Whether each group is alike in itself, and the other is no more like it than normal."""
        for members, rest in ((ones, others), (others, ones)):
            ratios = self.log_ratios(members)
            if np.median(ratios[members]) < _ALIKE or np.median(ratios[rest]) > 0:
                return False
        return True


def best_top(scores: Floats, split: Split) -> Ints:
    """The rows with the highest positive scores, as many as give the greatest excess."""
    rows = np.flatnonzero(scores > 0)
    rows = rows[np.argsort(-scores[rows], kind="stable")]
    cuts = np.flatnonzero(np.diff(scores[rows], append=0) < 0)
    gains = excesses(np.cumsum(split.packed[rows])[cuts], split.share)
    return np.sort(rows[: cuts[gains.argmax()] + 1]) if gains.any() else rows[:0]
