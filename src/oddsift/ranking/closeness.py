"""What counts cannot tell about numbers: how far out each lies, and how far from any neighbour."""

from typing import NamedTuple

import numpy as np

from oddsift.runtime.compiled import Floats, Ints, kernel

NEIGHBOURS = 3
_INDEX_BITS = 10
LANDMARKS = 1 << _INDEX_BITS
_RULER_ROWS = 10_000
_FARTHEST_POSITION = 16.0
# Knots lie at these shares of the history, closer together in the tails, and these many standard
# deviations beyond its range.
_KNOT_SHARES = 1 / (1 + np.exp(-np.sinh(np.linspace(-3, 3, 95))))
_KNOTS_BEYOND = 0.1 * 4.0 ** np.arange(16)
_KNOTS = 128


class Closeness(NamedTuple):
    """A piecewise linear ruler for each number, and landmarks: history records placed on them.

    Positions are integers with their low bits clear. A landmark's index goes in those bits, so
    that a plain minimum, which the processor takes eight at a time, finds the nearest one.
    """

    columns: Ints  # each number's place among the modelled columns
    knots: Floats  # numbers by knots, ascending, padded with infinity
    tails: Floats  # at each knot, the log of the share of the history that is as far out
    positions: Floats  # at each knot
    landmarks: Ints  # numbers by landmarks
    spacing: Floats  # what is a usual distance near each landmark


def _ruler(values: Floats) -> Floats:
    """The knots, log tail shares and positions of one column."""
    values = np.sort(values[~np.isnan(values)])
    if not len(values):
        values = np.zeros(1)
    count, centre = len(values), values[len(values) // 2]
    reach = max(values[-1] - values[0], 1e-100)
    deviation = float(((values - centre) / reach).std()) * reach or abs(centre) or 1.0
    inside = values[(_KNOT_SHARES * count).astype(np.int64)]
    beyond = deviation * _KNOTS_BEYOND
    knots = np.unique(np.concatenate([values[0] - beyond, inside, values[-1] + beyond]))
    below, not_above = values.searchsorted(knots), values.searchsorted(knots, "right")
    # The outermost record is not counted for itself: a share is never under two records'.
    as_far = np.maximum(np.minimum(not_above, count - below), 2)
    outside = np.abs(knots - np.clip(knots, values[0], values[-1])) / deviation
    tails = np.log(np.minimum(2 * as_far / count, 1)) - np.log1p(outside)
    # Half by size, damped so that no wild value rules, and half by rank, which spreads crowds out.
    by_size = 1.3 * np.arcsinh((knots - centre) / deviation)
    by_rank = np.sqrt(12) * (below + not_above) / (2 * count)
    positions = (by_size + by_rank) / 2
    positions -= positions[knots.searchsorted(centre)]
    positions = np.clip(positions, -_FARTHEST_POSITION, _FARTHEST_POSITION)
    ruler = np.pad([knots, tails, positions], ((0, 0), (0, _KNOTS - len(knots))), mode="edge")
    ruler[0, len(knots) :] = np.inf
    return ruler


@kernel
def fill_closeness(
    closeness: Closeness, numbers: Floats, own: int, tails: Floats, gaps: Floats, placed: Ints
) -> None:
    """For each number, write its log tail share and its gap to the record's nearest landmarks.

    `tails` and `gaps` are modelled columns by rows, and `placed` receives the positions. A missing
    number keeps its tail and stands at the median. `own` is 1 to pass over one exact match.
    """
    columns, knots, log_shares, positions, landmarks, spacing = closeness
    keys = np.empty(landmarks.shape[1], np.int32)
    nearest = np.empty(NEIGHBOURS, np.int64)
    for row in range(numbers.shape[1]):
        for index in range(len(keys)):
            keys[index] = index
        for number in range(len(numbers)):
            value, position = numbers[number, row], 0.0
            if not np.isnan(value):
                knot, step = 0, _KNOTS // 2
                while step:
                    knot += step * (knots[number, knot + step] <= value)
                    step //= 2
                along = max(value - knots[number, knot], 0.0)
                along /= knots[number, knot + 1] - knots[number, knot]
                low, high = log_shares[number, knot], log_shares[number, knot + 1]
                tails[columns[number], row] = low + along * (high - low)
                low, high = positions[number, knot], positions[number, knot + 1]
                position = low + along * (high - low)
            at = placed[number, row] = np.int32(int(position) << _INDEX_BITS)
            for index in range(len(keys)):
                keys[index] += abs(np.int32(landmarks[number, index] - at))
        found, skips, usual = 0, own, 0.0
        while found < NEIGHBOURS:
            least = np.int32(2**31 - 1)
            for index in range(len(keys)):
                least = min(least, keys[index])
            landmark = min(least & (LANDMARKS - 1), len(keys) - 1)
            keys[landmark] = 2**31 - 1
            if not (skips and least < LANDMARKS):
                nearest[found] = landmark
                usual += spacing[landmark]
                found += 1
            skips = 0
        for number in range(len(numbers)):
            gap = 0.0
            for landmark in nearest:
                gap += abs(landmarks[number, landmark] - placed[number, row])
            gaps[columns[number], row] = gap / usual


def learn_closeness(numbers: Floats, columns: Ints, weights: Floats) -> Closeness:
    """From a history's numbers in random order. `weights`, from 0 to 1, scale their distances."""
    rulers = np.array([_ruler(values[:_RULER_ROWS]) for values in numbers]).reshape(-1, 3, _KNOTS)
    knots, tails, positions = (np.ascontiguousarray(rulers[:, part]) for part in range(3))
    # The greatest possible distance has to fit in 31 bits.
    units = 2 ** (30 - _INDEX_BITS) / (_FARTHEST_POSITION * (len(numbers) + 1))
    positions *= units * weights[:, None]
    chosen = np.ascontiguousarray(numbers[:, :LANDMARKS])
    landmarks, placed = np.zeros((2, *chosen.shape), np.int32)
    spacing = np.ones(chosen.shape[1])
    closeness = Closeness(columns, knots, tails, positions, landmarks, spacing)
    if len(numbers):
        unused, gaps = np.zeros((2, columns.max() + 1, len(spacing)), np.float32)
        fill_closeness(closeness, chosen, 1, unused, gaps, placed)
        landmarks[:] = placed
        fill_closeness(closeness, chosen, 1, unused, gaps, placed)
        # Sparse regions forgive a longer distance, but only in part.
        distances = gaps.sum(axis=0, dtype=np.float64)
        spacing[:] = distances + max(distances.mean(), 0.05 * units * LANDMARKS)
    return closeness
