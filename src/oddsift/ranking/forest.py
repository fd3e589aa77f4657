"""Trees that find the kinds of record which are more common in the batch than in the history.

Trees come in pairs. A bit of each record's key says which of the two may learn from it; the other
one scores it. So no record vouches for itself, and history and batch are scored alike.
"""

from typing import NamedTuple

import numpy as np

from oddsift.runtime import workers
from oddsift.runtime.compiled import Flags, Floats, Ints, kernel, subkernel

PAIRS = 24
# A node's share of batch records is pulled toward its parent's with the weight of this many
# records. The light pull shows small tight groups, the heavy one broad surges.
_PULLS = np.array([1.0, 30.0])
_LEAST_LEAF = 3
_DEEPEST = 20
_SPLIT_PRIOR = 10.0
_FEATURE, _LOW, _HIGH, _CHILD = range(4)  # a node sends bins from low to high to its first child
_START, _STOP, _DEPTH = range(3)


class Forest(NamedTuple):
    roots: Ints
    nodes: Ints  # the child is given by its distance from the node, which is 0 in a leaf
    shares: Floats  # nodes by pulls
    base: float  # the share of batch records among all


@subkernel
def _best_split(
    counts: Ints, ordered: bool, rows: int, new: int, base: float, low: int, high: int
) -> tuple[float, int]:
    """The gain and last bin of the best cut of a histogram, which is cleared on the way.

    Only a surplus of batch records gains: interesting records add to the normal ones.
    """
    best, best_bin, left_rows, left_new = 0.0, 0, 0, 0
    for value in range(low, high + 1):
        here_new = counts[2 * value + 1]
        here = counts[2 * value] + here_new
        counts[2 * value] = counts[2 * value + 1] = 0
        left_rows = left_rows * ordered + here
        left_new = left_new * ordered + here_new
        if here and _LEAST_LEAF <= left_rows <= rows - _LEAST_LEAF:
            left = max(left_new - left_rows * base, 0.0)
            right = max(new - left_new - (rows - left_rows) * base, 0.0)
            gain = 1e-3 + left * left / (left_rows + _SPLIT_PRIOR)
            gain += right * right / (rows - left_rows + _SPLIT_PRIOR)
            if gain > best:
                best, best_bin = gain, value
    return best, best_bin


@kernel
def _grow(
    bins: Ints, ordered: Flags, first_new: int, rows: Ints, draws: Floats, tree: Forest
) -> int:
    """Fill `tree` from `rows`, which are the batch's from `first_new` on. Gives its size."""
    nodes, shares = tree.nodes, tree.shares
    spans = np.zeros((len(nodes), 3), np.int64)
    counts = np.zeros(512, np.int64)
    order = np.empty(len(bins), np.int64)
    for feature in range(len(bins)):
        order[feature] = feature
    spans[0, _STOP] = len(rows)
    node, size, drawn = 0, 1, 0
    while node < size:
        members = rows[spans[node, _START] : spans[node, _STOP]]
        new = node - node  # a literal 0 has a type of its own, which would compile again
        for row in members:
            new += row >= first_new
        for pull in range(len(_PULLS)):
            inherited = _PULLS[pull] * shares[node, pull]
            shares[node, pull] = (new + inherited) / (len(members) + _PULLS[pull])
        best, tried = 0.0, 0
        mixed = 0 < new < len(members) and len(members) >= 2 * _LEAST_LEAF
        for turn in range(len(bins) if mixed and spans[node, _DEPTH] < _DEEPEST else 0):
            drawn = (drawn + 1) % len(draws)
            other = turn + int(draws[drawn] * (len(bins) - turn))
            order[turn], order[other] = order[other], order[turn]
            values = bins[order[turn]]
            low = high = values[members[0]]
            for row in members:
                value = values[row]
                counts[np.uint64(2 * value + (row >= first_new))] += 1
                low, high = min(low, value), max(high, value)
            by_order = ordered[order[turn]]
            gain, last = _best_split(counts, by_order, len(members), new, tree.base, low, high)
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
                    shares[child, pull] = shares[node, pull]
            size += 2
        node += 1
    return size


@kernel
def _descend(forest: Forest, bins: Ints, keys: Ints, totals: Floats, credits: Floats) -> None:
    """Add up each row's leaves, and if `credits` has room, each feature's steps toward them.

    All rows take one step in turn, with no branch, so that their memory reads overlap.
    """
    roots, nodes, shares, _ = forest
    places, moving = np.empty(len(keys), np.uint32), np.empty(len(keys), np.uint32)
    for pair in range(PAIRS):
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
                        credits[row, feature, pull] += shares[child, pull] - shares[node, pull]
        for pull in range(len(_PULLS)):
            for end in range(len(keys)):
                totals[pull, end] += shares[places[end], pull]


def grow_forest(bins: Ints, ordered: Flags, first_new: int, keys: Ints, seed: int) -> Forest:
    """From `bins` (features by rows), where the history's rows come before `first_new`."""
    base = 1 - first_new / len(keys)

    def grow(tree: int) -> tuple[Ints, Floats]:
        rows = np.flatnonzero(keys >> (tree // 2) & 1 == tree % 2).astype(np.uint32)
        room = 2 * len(rows) // _LEAST_LEAF + 1
        nodes, shares = np.zeros((room, 4), np.uint32), np.full((room, len(_PULLS)), base)
        draws = np.random.default_rng([seed, tree]).random(4099)
        size = _grow(bins, ordered, first_new, rows, draws, Forest(keys, nodes, shares, base))
        return nodes[:size].copy(), shares[:size].copy()

    nodes, shares = zip(*workers.each(grow, range(2 * PAIRS)), strict=True)
    roots = np.cumsum([0, *map(len, nodes)])
    return Forest(roots, np.concatenate(nodes), np.concatenate(shares), base)


def forest_evidence(
    forest: Forest, bins: Ints, keys: Ints, by_feature: bool = False
) -> tuple[Floats, Floats]:
    """Pulls by rows: the log surplus of each row's kind in the batch; 0 where there is none.

    With `by_feature`, also pulls by features by rows: what each added to the share of the batch.
    """
    totals = np.zeros((len(_PULLS), len(keys)))
    credits = np.zeros((len(keys) * by_feature, len(bins), len(_PULLS)))
    _descend(forest, bins, keys, totals, credits)
    shares = totals / PAIRS
    ratios = shares / (1 - shares + 0.005 * (1 - forest.base)) * (1 - forest.base) / forest.base
    return np.log1p(2 * np.maximum(ratios - 1, 0)), credits.T
