"""Rows that are equal or nearly so, found by hashing and never by comparing all pairs."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from oddsift.patterns.pool import PART_ROWS
from oddsift.runtime import workers
from oddsift.runtime.compiled import Ints
from oddsift.tables.keys import KeyIndex, row_keys


class NearCopies(NamedTuple):
    """Set `i` holds `rows[starts[i]:starts[i + 1]]`, which differ only in `free_column[i]`."""

    starts: Ints
    rows: Ints
    free_column: Ints  # -1 for exact copies


def near_copies(codes: Ints, least: int = 3) -> NearCopies:
    """Every maximal set of at least `least` rows that agree on all columns of `codes` but one.

    `codes` is int32[columns, rows]. Exact copies are listed once, and again under a column only
    if freeing that column adds a row to them.
    """
    equal = KeyIndex(row_keys(codes))
    copies = np.bincount(equal.groups)
    kinds: Ints = np.flatnonzero(copies >= least)
    members, sizes, free = [kinds], [np.ones_like(kinds)], [np.full(len(kinds), -1)]
    for column, kinds, classes in _sharing_all_but_one(codes, equal.firsts, copies, least):
        members.append(kinds[np.argsort(classes, kind="stable")])
        counts = np.bincount(classes)
        sizes.append(counts[counts > 0])
        free.append(np.full(len(sizes[-1]), column))
    kinds = np.concatenate(members)
    by_kind = np.argsort(equal.groups, kind="stable")
    rows = by_kind[ranges(starts_of(copies)[kinds], copies[kinds])]
    starts = starts_of(copies[kinds])[starts_of(np.concatenate(sizes))]
    return NearCopies(starts, rows, np.concatenate(free))


def _sharing_all_but_one(
    codes: Ints, rows: Ints, copies: Ints, least: int
) -> Iterator[tuple[int, Ints, Ints]]:
    """For each column: which of the distinct `rows` match another elsewhere, and their classes.

    Halves the span of free columns, and at each step drops the rows whose class is a single row or
    has under `least` copies, so most rows are hashed only a few times.
    """
    pending: list[tuple[int, int, Ints, Ints]]
    pending = [(0, len(codes), np.arange(len(rows)), np.zeros(len(rows), np.int32))]
    while pending and len(codes):
        start, stop, kept, classes = pending.pop()
        shared = (np.bincount(classes) > 1) & (np.bincount(classes, copies[kept]) >= least)
        still = np.flatnonzero(shared.take(classes))
        kept, classes = kept[still], classes[still]
        if not len(kept):
            continue
        if stop - start == 1:
            yield start, kept, classes
            continue
        middle = (start + stop) // 2
        halves = (middle, stop), (start, middle)
        for free, fixed in halves, halves[::-1]:
            pending.append((*free, kept, _refined(classes, codes[slice(*fixed)], rows[kept])))


def _refined(classes: Ints, codes: Ints, rows: Ints) -> Ints:
    """The classes of `rows`, split further by their `codes`."""
    parts = (slice(*span) for span in workers.spans(len(rows), PART_ROWS))
    keys = [row_keys(np.vstack([classes[part], codes.take(rows[part], axis=1)])) for part in parts]
    return KeyIndex(np.concatenate(keys)).groups


def starts_of(sizes: Ints) -> Ints:
    """Where each of several runs laid end to end starts, and where the last one ends."""
    return np.concatenate([np.zeros(1, np.int64), np.cumsum(sizes)])


def ranges(starts: Ints, sizes: Ints) -> Ints:
    """`range(start, start + size)` for each pair, laid end to end."""
    offsets = starts_of(sizes)
    return np.repeat(starts - offsets[:-1], sizes) + np.arange(offsets[-1])
