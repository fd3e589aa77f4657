"""What counts cannot tell about numbers: how far out each lies, and how far from any neighbour."""

from typing import NamedTuple

import numpy as np

from oddsift.runtime.compiled import Floats, Ints, kernel, subkernel

NEIGHBOURS = 3
_INDEX_BITS = 9
CELL_ROWS = 1 << _INDEX_BITS
_MOST_CELLS = 64
_OVERLAP = 4  # a record is in this many cells on average, so that few neighbours are cut off
_CELLS_TIMES_NUMBERS = 4_096  # at most, so that a wide table's model stays small
_RULER_ROWS = 10_000
_FARTHEST_POSITION = 16.0
# Knots lie at these shares of the history, closer together in the tails, and these many standard
# deviations beyond its range.
_KNOT_SHARES = 1 / (1 + np.exp(-np.sinh(np.linspace(-3, 3, 95))))
_KNOTS_BEYOND = 0.1 * 4.0 ** np.arange(16)
_KNOTS = 128
_NO_KEY = 2**31 - 1
_TAIL_ROWS = 10
_VALUE, _TAIL, _SIZE, _POSITION = range(4)


class Closeness(NamedTuple):
    """A piecewise linear ruler for each number, and landmarks: history records placed on them.

    A record is compared only with the landmarks in the cell whose centre is nearest. Positions are
    16-bit integers, so that a cell fits the processor's nearest cache.
    """

    columns: Ints  # each number's place among the modelled columns
    rulers: Floats  # numbers by (value, tail, size, position) by knots
    centres: Ints  # numbers by cells
    landmarks: Ints  # cells by numbers by landmarks
    spacing: Floats  # cells by landmarks: what is a usual distance near each landmark
    bounds: Floats  # numbers by (new record, one left out) by (low, high): far beyond the range

    def positions(self, number: int, values: Floats) -> Floats:
        """On one number's ruler, in units of about a standard deviation."""
        ruler = self.rulers[number]
        positions: Floats = np.interp(values, ruler[_VALUE], ruler[_POSITION])
        return positions / _units(len(self.rulers))


def _units(numbers: int) -> float:
    """The steps of a ruler to a standard deviation. A gap must fit in 15 bits, and a key in 31."""
    return min((1 << 31 - _INDEX_BITS) // (numbers + 1), (1 << 15) - 2) / (2 * _FARTHEST_POSITION)


def _ruler(values: Floats) -> Floats:
    """One column's knots: their values, ascending and padded with infinity, and three measures.

    The tail is the log of the share of the history that lies as far out. The size is the damped
    number of standard deviations from the median.
    """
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
    standard = (knots - centre) / deviation
    # Half by size, damped so that no wild value rules, and half by rank, which spreads crowds out.
    positions = (1.3 * np.arcsinh(standard) + np.sqrt(3) * (below + not_above) / count) / 2
    positions -= positions[knots.searchsorted(centre)]
    positions = np.clip(positions, -_FARTHEST_POSITION, _FARTHEST_POSITION)
    ruler = np.array([knots, tails, np.arcsinh(standard / 2), positions])
    ruler = np.pad(ruler, ((0, 0), (0, _KNOTS - len(knots))), mode="edge")
    ruler[_VALUE, len(knots) :] = np.inf
    return ruler


def _bounds(values: Floats) -> Floats:
    """The range, widened by thrice its own tails; then the same without its outermost two.

    It is never widened past 0, since a first negative number is strange however small.
    """
    values = np.sort(values[~np.isnan(values)])
    if len(values) < 4 * _TAIL_ROWS:
        return np.array([[-np.inf, np.inf]] * 2)
    lows, highs = values[:2], values[:-3:-1]
    least = (values[-1 - len(values) // 10] - values[len(values) // 10]) / 2
    below = lows - np.maximum(3 * (values[_TAIL_ROWS] - lows), least)
    above = highs + np.maximum(3 * (highs - values[-1 - _TAIL_ROWS]), least)
    return np.column_stack([np.where(lows >= 0, np.maximum(below, 0), below), above])


@subkernel
def _fill_keys(points: Ints, placed: Ints, keys: Ints) -> None:
    """Write each point's distance from `placed`, with its index in the low bits.

    A plain minimum, which the processor takes many at a time, then finds the nearest point.
    """
    count = points.shape[1]
    for index in range(count):
        keys[index] = index
    for number in range(1, len(placed), 2):  # two at a time, to halve the passes over `keys`
        one, other = placed[number - 1], placed[number]
        for index in range(count):
            apart = abs(np.int16(points[number - 1, index] - one))
            apart += abs(np.int16(points[number, index] - other))
            keys[index] += np.uint16(apart) << _INDEX_BITS
    for index in range(count * (len(placed) % 2)):
        keys[index] += abs(np.int16(points[-1, index] - placed[-1])) << _INDEX_BITS


@subkernel
def _least(keys: Ints, count: int) -> int:
    least = np.int32(_NO_KEY)
    for index in range(count):
        least = min(least, keys[index])
    return int(least)


@kernel
def fill_closeness(
    closeness: Closeness, numbers: Floats, own: int, tails: Floats, sizes: Floats, gaps: Floats
) -> None:
    """Write each number's tail, size (as a negative), and gap to its record's nearest landmarks.

    The three are modelled columns by rows. A missing number keeps the tail and size that were
    there, and stands at the median. `own` is 1 to pass over one exact match.
    """
    columns, rulers, centres, landmarks, spacing, _ = closeness
    keys = np.empty(CELL_ROWS, np.int32)
    nearest = np.empty(NEIGHBOURS, np.int64)
    placed = np.empty(len(numbers), np.int16)
    read = np.empty(_POSITION + 1)
    for row in range(numbers.shape[1] if len(numbers) else 0):
        for number in range(len(numbers)):
            value, read[_POSITION] = numbers[number, row], 0.0
            if not np.isnan(value):
                knot, step = 0, _KNOTS // 2
                while step:
                    knot += step * (rulers[number, _VALUE, knot + step] <= value)
                    step //= 2
                low, high = rulers[number, _VALUE, knot], rulers[number, _VALUE, knot + 1]
                along = max(value - low, 0.0) / (high - low)
                for measure in range(_TAIL, len(read)):
                    low, high = rulers[number, measure, knot], rulers[number, measure, knot + 1]
                    read[measure] = low + along * (high - low)
                tails[columns[number], row] = read[_TAIL]
                sizes[columns[number], row] = -abs(read[_SIZE])
            placed[number] = int(read[_POSITION])
        _fill_keys(centres, placed, keys)
        cell = _least(keys, centres.shape[1]) % CELL_ROWS
        _fill_keys(landmarks[cell], placed, keys)
        found, skips, usual = 0, own, 0.0
        while found < NEIGHBOURS:
            least = _least(keys, spacing.shape[1])
            landmark = min(least % CELL_ROWS, spacing.shape[1] - 1)
            keys[landmark] = _NO_KEY
            if not (skips and least < CELL_ROWS * (1 + len(numbers))):  # a match, up to rounding
                nearest[found] = landmark
                usual += spacing[cell, landmark]
                found += 1
            skips = 0
        for number in range(len(numbers)):
            gap = 0.0
            for neighbour in nearest:
                gap += abs(landmarks[cell, number, neighbour] - placed[number])
            gaps[columns[number], row] = gap / usual


def _cells(placed: Ints, room: int) -> tuple[Ints, Ints]:
    """Centres, and for each the rows that are in its cell or come nearest to being so."""
    rows = placed.shape[1]
    centres = placed[:, : rows * _OVERLAP // room if rows > room else 1]
    if len(placed):
        centres = np.unique(centres, axis=1)
    distances = np.zeros((centres.shape[1], placed.shape[1]), np.int32)
    for at_centres, at_rows in zip(centres, placed, strict=True):
        distances += np.abs(at_centres[:, None] - at_rows)
    margins = (distances - distances.min(axis=0)).astype(np.int64) * rows + np.arange(rows)
    room = min(room, rows)
    return np.ascontiguousarray(centres), np.sort(np.partition(margins, room - 1)[:, :room] % rows)


def learn_closeness(numbers: Floats, columns: Ints, compared: Floats, share: float) -> Closeness:
    """From a history's numbers in random order. One whose `compared` is 0 has only its tail.

    Where numbers are a small `share` of the columns they weigh little, and get smaller cells.
    """
    rulers = np.array([_ruler(values[:_RULER_ROWS]) for values in numbers]).reshape(-1, 4, _KNOTS)
    rulers[:, _SIZE:] *= compared[:, None, None]
    rulers[:, _POSITION] *= _units(len(numbers))
    cells = np.clip(_CELLS_TIMES_NUMBERS // (len(numbers) + 1), _OVERLAP, _MOST_CELLS)
    room = 64 * round(CELL_ROWS / 64 * np.clip(4 * share, 0.25, 1))  # whole vectors
    chosen = np.ascontiguousarray(numbers[:, : cells * room // _OVERLAP])
    placed = np.zeros(chosen.shape, np.int16)
    for ruler, values, row in zip(rulers, chosen, placed, strict=True):
        row[:] = np.nan_to_num(np.interp(values, ruler[_VALUE], ruler[_POSITION]))
    centres, members = _cells(placed, room)
    landmarks, spacing = placed[:, members].swapaxes(0, 1).copy(), np.ones(members.shape)
    bounds = np.array([_bounds(values) for values in numbers]).reshape(-1, 2, 2)
    closeness = Closeness(columns, rulers, centres, landmarks, spacing, bounds)
    if len(numbers):
        unused, gaps = np.zeros((2, columns.max() + 1, chosen.shape[1]), np.float32)
        fill_closeness(closeness, chosen, 1, unused, unused, gaps)
        # Sparse regions forgive a longer distance, but only in part.
        distances = gaps.sum(axis=0, dtype=np.float64)
        spacing[:] = distances[members] + max(distances.mean(), 0.05 * _units(len(numbers)))
    return closeness
