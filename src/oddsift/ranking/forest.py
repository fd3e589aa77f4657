"""Trees that find the kinds of record whose target, from 0 to 1, is above its mean.

Trees come in pairs. A bit of each record's key says which of the two may learn from it; the other
one scores it. So no record vouches for itself, and history and batch are scored alike.
"""

from typing import NamedTuple, Self

import numpy as np

from oddsift.runtime import workers
from oddsift.runtime.compiled import Flags, Floats, Ints, kernel, subkernel

# With many records each tree is surer, and fewer serve as well.
_ROWS_TIMES_PAIRS, _FEWEST_PAIRS, _MOST_PAIRS = 500_000, 8, 24
# A node's mean target is pulled toward its parent's with the weight of this many records.
# The light pull shows small tight groups, the heavy one broad surges.
_PULLS = np.array([1.0, 30.0])
_LEAST_LEAF = 3
_DEEPEST = 20
_SPLIT_PRIOR = 10.0
# A row's target, in steps of 1 / _ONE, and a count of 1 share an integer: one sum gives both.
_ONE, _COUNT_BITS = 1 << 16, 24
_COUNT = (1 << _COUNT_BITS) - 1
_FEATURE, _LOW, _HIGH, _CHILD = range(4)  # a node sends bins from low to high to its first child
_START, _STOP, _DEPTH = range(3)


class Forest(NamedTuple):
    roots: Ints
    nodes: Ints  # the child is given by its distance from the node, which is 0 in a leaf
    values: Floats  # nodes by pulls
    base: float  # the mean target

    @classmethod
    def grow(cls, bins: Ints, ordered: Flags, keys: Ints, targets: Floats, seed: int) -> Self:
        """From `bins`, which are features by rows."""
        base = float(targets.mean())
        pairs = np.clip(_ROWS_TIMES_PAIRS // len(keys), _FEWEST_PAIRS, _MOST_PAIRS)
        tallies = (targets * _ONE).astype(np.int64) << _COUNT_BITS | 1

        def grow(tree: int) -> tuple[Ints, Floats]:
            rows = np.flatnonzero(keys >> (tree // 2) & 1 == tree % 2).astype(np.uint32)
            room = 2 * len(rows) // _LEAST_LEAF + 1
            nodes, values = np.zeros((room, 4), np.uint32), np.full((room, len(_PULLS)), base)
            draws = np.random.default_rng([seed, tree]).random(4099)
            size = _grow(bins, ordered, tallies, rows, draws, cls(keys, nodes, values, base))
            return nodes[:size].copy(), values[:size].copy()

        nodes, values = zip(*workers.each(grow, range(2 * pairs)), strict=True)
        roots = np.cumsum([0, *map(len, nodes)])
        return cls(roots, np.concatenate(nodes), np.concatenate(values), base)

    def means(self, bins: Ints, keys: Ints) -> Floats:
        """Pulls by rows: the mean target of each row's kind, by the trees that never saw it."""
        totals = np.zeros((len(_PULLS), len(keys)))
        _descend(self, bins, keys, totals, np.zeros((0, 0, 0)))
        return totals / (len(self.roots) // 2)

    def credits(self, bins: Ints, keys: Ints) -> Floats:
        """Pulls by features by rows: each feature's share in raising the row's mean."""
        steps = np.zeros((len(keys), len(bins), len(_PULLS)))
        _descend(self, bins, keys, np.zeros((len(_PULLS), len(keys))), steps)
        gains = np.maximum(steps.T, 0) + 1e-12
        credits: Floats = gains / gains.sum(axis=1, keepdims=True)
        return credits


@subkernel
def _best_split(
    histogram: Ints, ordered: bool, tally: int, base: float, low: int, high: int
) -> tuple[float, int]:
    """The gain and last bin of the best cut of a histogram, which is cleared on the way.

    Only a surplus over `base` gains: interesting records add to the normal ones.
    """
    best, best_bin, left, rows = 0.0, 0, 0, tally & _COUNT
    surplus = (tally >> _COUNT_BITS) / _ONE - rows * base
    for value in range(low, high + 1):
        here, histogram[value] = histogram[value], 0
        left = left * ordered + here
        left_rows = left & _COUNT
        if here and _LEAST_LEAF <= left_rows <= rows - _LEAST_LEAF:
            on_left = (left >> _COUNT_BITS) / _ONE - left_rows * base
            gain = 1e-3 + max(on_left, 0.0) ** 2 / (left_rows + _SPLIT_PRIOR)
            gain += max(surplus - on_left, 0.0) ** 2 / (rows - left_rows + _SPLIT_PRIOR)
            if gain > best:
                best, best_bin = gain, value
    return best, best_bin


@kernel
def _grow(
    bins: Ints, ordered: Flags, tallies: Ints, rows: Ints, draws: Floats, tree: Forest
) -> int:
    """Fill `tree` from `rows`. Gives its size."""
    nodes, means = tree.nodes, tree.values
    spans = np.zeros((len(nodes), 3), np.int64)
    histogram = np.zeros(256, np.int64)
    order = np.empty(len(bins), np.int64)
    for feature in range(len(bins)):
        order[feature] = feature
    spans[0, _STOP] = len(rows)
    node, size, drawn = 0, 1, 0
    while node < size:
        members = rows[spans[node, _START] : spans[node, _STOP]]
        tally = node - node  # a literal 0 has a type of its own, which would compile again
        for row in members:
            tally += tallies[row]
        total = (tally >> _COUNT_BITS) / _ONE
        for pull in range(len(_PULLS)):
            inherited = _PULLS[pull] * means[node, pull]
            means[node, pull] = (total + inherited) / (len(members) + _PULLS[pull])
        best, tried = 0.0, 0
        mixed = 0 < total < len(members) and len(members) >= 2 * _LEAST_LEAF
        for turn in range(len(bins) if mixed and spans[node, _DEPTH] < _DEEPEST else 0):
            drawn = (drawn + 1) % len(draws)
            other = turn + int(draws[drawn] * (len(bins) - turn))
            order[turn], order[other] = order[other], order[turn]
            values = bins[order[turn]]
            low = high = values[members[0]]
            for row in members:
                value = values[row]
                histogram[value] += tallies[row]
                low, high = min(low, value), max(high, value)
            by_order = ordered[order[turn]]
            gain, last = _best_split(histogram, by_order, tally, tree.base, low, high)
            if gain > best:
                best = gain
                nodes[node, _FEATURE], nodes[node, _HIGH] = order[turn], last
                nodes[node, _LOW] = 0 if by_order else last
            tried += high > low
            if best > 0 and tried * (tried + 1) >= len(bins):
                break
        if best > 0:
            values, low, high = bins[nodes[node, _FEATURE]], nodes[node, _LOW], nodes[node, _HIGH]
            left = 0
            for place in range(len(members)):
                row = members[place]
                members[place], members[left] = members[left], row
                left += (low <= values[row]) & (values[row] <= high)
            nodes[node, _CHILD] = size - node
            spans[size, _START], spans[size + 1, _STOP] = spans[node, _START], spans[node, _STOP]
            spans[size, _STOP] = spans[size + 1, _START] = spans[node, _START] + left
            for child in range(size, size + 2):
                spans[child, _DEPTH] = spans[node, _DEPTH] + 1
                for pull in range(len(_PULLS)):
                    means[child, pull] = means[node, pull]
            size += 2
        node += 1
    return size


@kernel
def _descend(forest: Forest, bins: Ints, keys: Ints, totals: Floats, credits: Floats) -> None:
    """Add up each row's leaves, and if `credits` has room, each feature's steps toward them.

    All rows take one step in turn, with no branch, so that their memory reads overlap.
    """
    roots, nodes, means, _ = forest
    places, moving = np.empty(len(keys), np.uint32), np.empty(len(keys), np.uint32)
    for pair in range(len(roots) // 2):
        count = 0
        for start in range(len(keys)):
            places[start] = roots[2 * pair + 1 - (keys[start] >> pair & 1)]
            moving[count] = start
            count += nodes[places[start], _CHILD] != 0
        while count:
            turns, count = count, 0
            for turn in range(turns):
                row = moving[np.uint64(count)] = moving[np.uint64(turn)]
                node = places[row]
                feature = nodes[node, _FEATURE]
                value = bins[feature, row]
                second = (value < nodes[node, _LOW]) | (value > nodes[node, _HIGH])
                child = places[row] = np.uint32(node + nodes[node, _CHILD] + second)
                count += nodes[child, _CHILD] != 0
                if len(credits):
                    for pull in range(len(_PULLS)):
                        credits[row, feature, pull] += means[child, pull] - means[node, pull]
        for pull in range(len(_PULLS)):
            for end in range(len(keys)):
                totals[pull, end] += means[places[end], pull]
