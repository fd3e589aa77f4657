"""What a record shares with unusually many others of its batch, in words."""

import numpy as np
from numpy.typing import NDArray

from oddsift.lists import wording
from oddsift.normal.counts import KeyIndex, row_keys
from oddsift.runtime.compiled import Floats, Ints
from oddsift.tables import Records

_MOST_COLUMNS = 3
HISTORY_ROWS = 50_000
_LEAST_PART = 0.4  # of the score, in log odds
_MINOR = 0.25  # a column with less than this share of the leading one's part is passed over
_LEAST_RATIO = 1.5
_LEAST_EVIDENCE = 2.5  # a log likelihood ratio; as much again for each column named
_COLUMN_COST = 1.5  # a further column is named only if it makes the surge this many times steeper


def surges(
    history: Records, sample: Records, records: Records, parts: Floats
) -> NDArray[np.object_]:
    """For each record, the surge in the columns that have its greatest `parts`, or else "".

    `sample` and `records` must be coded alike. Counts confirm the surge before it is told.
    """
    texts, steepest = np.full(len(records), "", object), np.zeros(len(records))
    leading = np.argsort(-parts, axis=0, kind="stable")[:_MOST_COLUMNS]
    sizes = np.take_along_axis(parts, leading, axis=0)
    notable = parts.sum(axis=0) > _LEAST_PART
    for size in range(1, len(leading) + 1):
        rows = np.flatnonzero(notable & (sizes[size - 1] > _MINOR * sizes[0]))
        subsets = np.sort(leading[:size, rows], axis=0)
        for members in members_of(KeyIndex(row_keys(subsets)).groups):
            columns, chosen = subsets[:, members[0]].tolist(), rows[members]
            told, ratios = _compared(history, sample, records, columns, chosen)
            better = ratios > _COLUMN_COST * steepest[chosen]
            texts[chosen[better]], steepest[chosen[better]] = told[better], ratios[better]
    return texts


def members_of(groups: Ints) -> list[Ints]:
    """The positions of each distinct entry."""
    order = np.argsort(groups, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(groups[order])) + 1) if len(order) else []


def _compared(
    history: Records, sample: Records, records: Records, columns: list[int], rows: Ints
) -> tuple[NDArray[np.object_], Floats]:
    """For each of `rows`: a text, and how many times more common its values are, or else 0."""
    codes = records.codes[np.array(columns)[:, None], rows]
    index = KeyIndex(row_keys(codes))
    old, new = (
        np.bincount(index.find(row_keys(table.codes, columns)) + 1, None, len(index.firsts) + 1)[1:]
        for table in (history, sample)
    )
    ratios = new / len(sample) / ((old + 1) / len(history))
    share = len(sample) / (len(sample) + len(history))
    both = np.maximum(old + new, 1)
    evidence = new * np.log(np.maximum(new, 1) / both / share)
    evidence += old * np.log(np.maximum(old, 1) / both / (1 - share))
    ratios[
        (ratios < _LEAST_RATIO) | (evidence < _LEAST_EVIDENCE * (1 + len(columns))) | (new < 3)
    ] = 0
    texts = np.full(len(ratios), "", object)
    for at in np.flatnonzero(ratios):
        subject = wording.conditions(records, columns, codes[:, index.firsts[at]])
        now, before = new[at] / len(sample), old[at] / len(history)
        texts[at] = (
            f"records with {subject} are more common in this batch: {wording.percent(now)}, "
            f"against {wording.percent(before)} in the history"
        )
    return texts[index.groups], ratios[index.groups]
