"""The linear-time steps of FGSS (McFowland, Speakman and Neill 2013), as kernels.

At a level alpha, a cell counts for the share of its p-value range that lies below alpha. Each
column's cells are sorted by the top of their range, so one pass over them serves every level: a
cell is added once when the level passes it, and only ranges that straddle a level are seen again.
"""

import math
from typing import NamedTuple

import numpy as np

from oddsift.patterns.published.cells import Cells
from oddsift.runtime.compiled import Flags, Floats, Ints, kernel, subkernel

_TIE = 1e-12  # counts that differ by a smaller share differ by rounding alone
_DEPTH = 128


class Levels(NamedTuple):
    """Rising values of alpha. Each also stands for the span down to `span_start`."""

    alpha: Floats
    span_start: Floats
    higher_criticism: bool


class Choices(NamedTuple):
    """Subsets. The rows of each are those that count `threshold` or more in its columns."""

    columns: Flags  # [choices, columns]
    score: Floats
    alpha: Floats
    threshold: Floats


class Scratch(NamedTuple):
    """Working memory of one thread."""

    whole: Ints  # per row
    part: Floats  # per row; all zero between uses
    touched: Ints
    tally: Ints  # per column, or per whole count
    cursor: Ints  # per column
    items: Floats  # pairs of count and weight
    stack: Floats


def scratch_for(cells: Cells) -> Scratch:
    rows, columns = len(cells.weight), len(cells.starts) + 1
    return Scratch(
        np.empty(rows, np.int32),
        np.zeros(rows),
        np.empty(rows + 1, np.uint32),
        np.empty(columns, np.int64),
        np.empty(columns, np.int64),
        np.empty((rows + 2 * columns, 2)),
        np.empty((_DEPTH, 4)),
    )


@subkernel
def _statistic(significant: float, size: float, alpha: float, higher_criticism: bool) -> float:
    """The score of `size` cells of which `significant` lie below `alpha`."""
    excess = significant - alpha * size
    if excess <= _TIE * significant:
        return 0.0
    if higher_criticism:
        return excess / math.sqrt(size * alpha * (1 - alpha))
    score = significant * math.log(significant / (size * alpha))
    if significant < size:
        score += (size - significant) * math.log((size - significant) / (size * (1 - alpha)))
    return score


@subkernel
def _share(low: float, high: float, alpha: float) -> float:
    if high <= alpha:
        return 1.0
    return (alpha - low) / (high - low) if low < alpha else 0.0


@subkernel
def _best_prefix(
    items: Floats, length: int, width: int, alpha: float, higher: bool, best: float, stack: Floats
) -> tuple[float, float]:
    """The best score above `best` of the items that count most, and the least count among them.

    Each item has `width` cells. In place of a sort, the span of counts is halved, and a part is
    dropped if it cannot win even with all its items at its two extreme counts: the statistics are
    quasi-convex, so no prefix that ends within the part scores more than that.
    """
    threshold = math.inf
    stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3] = 0.0, length, 0.0, 0.0
    depth = 1 if length else 0
    while depth:
        depth -= 1
        start, stop = int(stack[depth, 0]), int(stack[depth, 1])
        weight_above, count_above = stack[depth, 2], stack[depth, 3]
        least, most, weight, count = math.inf, 0.0, 0.0, 0.0
        for i in range(start, stop):
            least, most = min(least, items[i, 0]), max(most, items[i, 0])
            weight += items[i, 1]
            count += items[i, 0] * items[i, 1]
        score = _statistic(count_above + count, (weight_above + weight) * width, alpha, higher)
        if score > best:
            best, threshold = score, least * (1 - _TIE)
        if most - least <= _TIE * most or depth + 2 > _DEPTH:
            continue
        top = (count - least * weight) / (most - least)
        size = (weight_above + top) * width
        if _statistic(count_above + top * most, size, alpha, higher) <= best:
            continue
        middle, split, weight, count = (least + most) / 2, start, 0.0, 0.0
        for i in range(start, stop):  # a partition with no branch to mispredict
            item_count, item_weight = items[i, 0], items[i, 1]
            items[i, 0], items[i, 1] = items[split, 0], items[split, 1]
            items[split, 0], items[split, 1] = item_count, item_weight
            above = item_count > middle
            split += above
            weight += above * item_weight
            count += above * item_weight * item_count
        stack[depth, 0], stack[depth, 2] = split, weight_above + weight
        stack[depth, 3] = count_above + count
        depth += 1
        stack[depth, 0], stack[depth, 1] = start, split
        stack[depth, 2], stack[depth, 3] = weight_above, count_above
        depth += 1
    return best, threshold


@subkernel
def _count_rows(cells: Cells, columns: Flags, width: int, alpha: float, scratch: Scratch) -> int:
    """Advance the rows' counts to `alpha`, and list them as items.

    Rows with equal whole counts make one item. `tally[n]` weighs the rows that count n or more.
    """
    starts, rows, low, high, lowest_ahead, weight = cells
    whole, part, touched, tally, cursor, items, _ = scratch
    straddling = 0
    for column in range(len(columns)):
        if not columns[column]:
            continue
        cell, stop = np.uint64(cursor[column]), np.uint64(starts[column + 1])
        while cell < stop and high[cell] <= alpha:
            row = rows[cell]
            whole[row] += 1
            tally[np.uint32(whole[row])] += weight[row]
            cell += np.uint64(1)
        cursor[column] = cell
        while cell < stop and lowest_ahead[cell] < alpha:
            if low[cell] < alpha:
                row = rows[cell]
                touched[np.uint64(straddling)] = row
                straddling += part[row] == 0
                part[row] += (alpha - low[cell]) / (high[cell] - low[cell])
            cell += np.uint64(1)
    for count in range(width + 1):
        items[count, 0], items[count, 1] = count, tally[count] - tally[count + 1]
    length = width + 1
    for i in range(straddling):
        row = touched[i]
        items[np.uint32(whole[row]), 1] -= weight[row]
        items[length, 0], items[length, 1] = whole[row] + part[row], weight[row]
        length += 1
        part[row] = 0.0
    return length


@subkernel
def _above_chance(items: Floats, length: int, chance: float) -> int:
    kept = 0
    for i in range(length):
        count, weight = items[i, 0], items[i, 1]
        items[kept, 0], items[kept, 1] = count, weight
        kept += (count > chance) & (weight > 0)
    return kept


@kernel
def step_over_rows(
    cells: Cells, levels: Levels, choices: Choices, bounds: Floats, scratch: Scratch
) -> None:
    """For the columns of each choice, set the best rows and level that beat its score.

    No alpha in a level's span scores more than `bounds[choice, level]` or the choice's score.
    """
    sets, scores, alphas, thresholds = choices
    alpha_at, span_start_at, higher = levels
    whole, _, _, tally, cursor, items, stack = scratch
    for at in range(len(sets)):
        columns, width = sets[at], 0
        for column in range(len(columns)):
            cursor[column] = cells.starts[column]
            width += columns[column]
        for count in range(width + 2):
            tally[count] = 0
        for row in range(len(whole)):
            whole[row] = 0
        for level in range(len(alpha_at)):
            alpha, span_start, best = alpha_at[level], span_start_at[level], scores[at]
            length = _count_rows(cells, columns, width, alpha, scratch)
            length = _above_chance(items, length, span_start * width)
            if span_start < alpha:
                # Nowhere in a span do more cells count than at its end, or fewer seem due than
                # at its start.
                bound, _ = _best_prefix(items, length, width, span_start, higher, best, stack)
                if bound <= best:
                    continue
                bounds[at, level] = bound
            score, threshold = _best_prefix(items, length, width, alpha, higher, best, stack)
            if score > best:
                scores[at], alphas[at], thresholds[at] = score, alpha, threshold


@kernel
def weigh_members(
    cells: Cells, columns: Flags, alpha: float, threshold: float, scratch: Scratch
) -> int:
    """Set `scratch.whole` to the weight of each row that reaches `threshold`. Returns the sum."""
    starts, rows, low, high, lowest_ahead, weight = cells
    part, member = scratch.part, scratch.whole
    for column in range(len(columns)):
        if columns[column]:
            for cell in range(np.uint64(starts[column]), np.uint64(starts[column + 1])):
                if lowest_ahead[cell] > alpha:
                    break
                part[rows[cell]] += _share(low[cell], high[cell], alpha)
    total = 0
    for row in range(len(part)):
        member[row] = weight[row] * (part[row] >= threshold)
        total += member[row]
        part[row] = 0.0
    return total


@kernel
def step_over_columns(
    cells: Cells, levels: Levels, choices: Choices, chosen: Flags, scratch: Scratch
) -> None:
    """For the rows of each choice, mark in `chosen` the best columns at any level."""
    starts, rows, low, high, lowest_ahead, _ = cells
    sets, _, alphas, thresholds = choices
    member, _, _, tally, cursor, items, stack = scratch
    width, higher = sets.shape[1], levels.higher_criticism
    for at in range(len(sets)):
        size, best = weigh_members(cells, sets[at], alphas[at], thresholds[at], scratch), 0.0
        for column in range(width):
            cursor[column], tally[column] = starts[column], 0
        for alpha in levels.alpha:
            for column in range(width):
                cell, stop = np.uint64(cursor[column]), np.uint64(starts[column + 1])
                whole, part = tally[column], 0.0
                while cell < stop and high[cell] <= alpha:
                    whole += member[rows[cell]]
                    cell += np.uint64(1)
                cursor[column], tally[column] = cell, whole
                while cell < stop and lowest_ahead[cell] < alpha:
                    if member[rows[cell]]:
                        part += member[rows[cell]] * _share(low[cell], high[cell], alpha)
                    cell += np.uint64(1)
                items[column, 0], items[column, 1] = whole + part, 1.0
                items[width + column, 0] = whole + part  # a copy that stays in order
            length = _above_chance(items, width, alpha * size)
            score, threshold = _best_prefix(items, length, size, alpha, higher, best, stack)
            if score > best:
                best = score
                for column in range(width):
                    chosen[at, column] = items[width + column, 0] >= threshold


@kernel
def fill_ceilings(low: Floats, high: Floats, alpha_max: float, higher: bool, out: Floats) -> None:
    """For each row, the most that its cells score one by one at a common alpha.

    No subset scores more than the sum over its rows. Higher Criticism adds up in squares.
    """
    for row in range(len(low)):
        for candidate in range(low.shape[1] + 1):
            alpha = high[row, candidate] if candidate < low.shape[1] else alpha_max
            if alpha > alpha_max:
                continue
            total = 0.0
            for column in range(low.shape[1]):
                share = _share(low[row, column], high[row, column], alpha)
                score = _statistic(share, 1.0, alpha, higher)
                total += score * score if higher else score
            out[row] = max(out[row], total)
