"""Nontransitive sorting (section 4.2): the order that forgoes the least of its pairwise gains.

Throughout, `gains[x, y] == -gains[y, x]` is what putting x before y saves.
"""

import numpy as np

from oddsift.theory.prior import Positions, Reals

MOST_EXACT = 20
# Shaken restarts times items: small problems get many restarts, the largest a few.
_SEARCH_EFFORT = 6_000


def best_order(gains: Reals) -> tuple[Positions, float]:
    """A good order, and the most by which the optimal one could beat it."""
    parts, gap = [], 0.0
    for items in _tangles(gains):
        within = gains[np.ix_(items, items)]
        if len(items) <= MOST_EXACT:
            order = exact_order(within)
        else:
            order = searched_order(within)
            gap += optimality_gap(within[np.ix_(order, order)])
        parts.append(items[order])
    return np.concatenate(parts), gap


def _tangles(gains: Reals) -> list[Positions]:
    """Groups in order, such that nothing gains by coming before an item of an earlier group."""
    # With ties settled by position, the strong components lie in order of their number of wins.
    wins = (gains > 0) | np.triu(gains == 0, 1)
    order = np.argsort(-wins.sum(axis=1), kind="stable")
    places = np.arange(len(order))
    last_rival = np.where(gains[np.ix_(order, order)] < 0, places, places[:, None]).max(axis=1)
    ends = np.flatnonzero(np.maximum.accumulate(last_rival) == places) + 1
    return np.split(order, ends[:-1])


def exact_order(gains: Reals) -> Positions:
    """Dynamic programming over the sets that can open the order, in O(n 2^n)."""
    size = len(gains)
    half = size // 2
    # An item's gain from a whole set before it is two look-ups, one for each half of the set.
    from_low, from_high = _subset_sums(gains[:half]), _subset_sums(gains[half:])
    members = np.bitwise_count(np.arange(1 << size))
    best = np.full(1 << size, -np.inf)
    best[0] = 0
    last = np.zeros(1 << size, dtype=np.int8)
    for length in range(size):
        openings = np.flatnonzero(members == length)
        for item in range(size):
            before = openings[openings & (1 << item) == 0]
            gain = from_low[item, before & ((1 << half) - 1)] + from_high[item, before >> half]
            total, after = best[before] + gain, before | (1 << item)
            better = total >= best[after]
            best[after[better]], last[after[better]] = total[better], item
    order, left = np.empty(size, dtype=np.intp), (1 << size) - 1
    for place in reversed(range(size)):
        order[place] = last[left]
        left ^= 1 << int(last[left])
    return order


def _subset_sums(rows: Reals) -> Reals:
    """[column, mask]: the sum over the rows in the bit mask."""
    sums = np.zeros((rows.shape[1], 1))
    for row in rows:
        sums = np.hstack([sums, sums + row[:, None]])
    return sums


def searched_order(gains: Reals) -> Positions:
    """Iterated local search: settle, shuffle a stretch, settle again and keep the better."""
    size = len(gains)
    rng = np.random.default_rng(0)
    best = _settled(gains, np.arange(size))
    for _ in range(_SEARCH_EFFORT // size):
        shaken = best.copy()
        start, stop = np.sort(rng.choice(size + 1, 2, replace=False))
        rng.shuffle(shaken[start:stop])
        best = max(best, _settled(gains, shaken), key=lambda order: _total_gain(gains, order))
    return best


def _total_gain(gains: Reals, order: Positions) -> float:
    return float(np.triu(gains[np.ix_(order, order)]).sum())


def _settled(gains: Reals, order: Positions) -> Positions:
    """Move each item to its best place, until none moves."""
    noise = 1e-12 * np.abs(gains).sum(axis=1)
    moved = True
    while moved:
        moved = False
        for item in order.copy():
            place = int((order == item).argmax())
            forgone = np.concatenate([[0], gains[item, order].cumsum()])
            target = int(forgone.argmin())
            if forgone[target] < forgone[place] - noise[item]:
                order = np.insert(np.delete(order, place), target - (target > place), item)
                moved = True
    return order


def optimality_gap(gains: Reals) -> float:
    """The most that any order can gain over the given one, items 0, 1, 2 and so on.

    Every order breaks a preference in each cycle of three. Cycles that share out the gains
    without overdrawing any therefore add up to a loss that no order avoids.
    """
    unspent = np.maximum(gains, 0)
    later, earlier = np.nonzero(np.tril(unspent))
    # A short break has few items between its ends, so it has first call on them.
    for broken in np.argsort(later - earlier, kind="stable"):
        first, last = earlier[broken], later[broken]
        between = slice(first + 1, last)
        room = np.minimum(unspent[first, between], unspent[between, last])
        available = room.sum()
        if available > 0:
            spent = min(available, unspent[last, first])
            room *= spent / available
            unspent[first, between] -= room
            unspent[between, last] -= room
            unspent[last, first] -= spent
    return float(np.tril(unspent).sum())
