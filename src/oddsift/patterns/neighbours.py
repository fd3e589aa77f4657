"""Rows that are equal or nearly so, found by hashing and never by comparing all pairs.

A row's key is the sum of its codes times a random 64-bit factor per column, so leaving a column
out is a subtraction. Rows with equal keys are taken to be equal: the chance of a mistake is about
one in 10^18 for each pair.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from oddsift.runtime.compiled import Ints, kernel


class NearCopies(NamedTuple):
    """Set `i` holds `rows[starts[i]:starts[i + 1]]`, which differ only in `free_column[i]`."""

    starts: Ints
    rows: Ints
    free_column: Ints  # -1 for exact copies


class Classes(NamedTuple):
    """Equal items, numbered in order of first appearance."""

    label: Ints  # of each item
    first: Ints  # item of each class
    size: Ints


def near_copies(codes: Ints, least: int = 3) -> NearCopies:
    """Every maximal set of at least `least` rows that agree on all columns of `codes` but one.

    `codes` is int32[columns, rows]. Exact copies are listed once, and again under a column only
    if freeing that column adds a row to them.
    """
    equal = equal_rows(codes)
    kinds: Ints = np.flatnonzero(equal.size >= least)
    members, sizes, free = [kinds], [np.ones_like(kinds)], [np.full(len(kinds), -1)]
    for column, kinds, classes in sharing_all_but_one(codes, equal.first, equal.size, least):
        members.append(kinds[np.argsort(classes, kind="stable")])
        counts = np.bincount(classes)
        sizes.append(counts[counts > 0])
        free.append(np.full(len(sizes[-1]), column))
    kinds = np.concatenate(members)
    by_kind = np.argsort(equal.label, kind="stable")
    rows = by_kind[ranges(starts_of(equal.size)[kinds], equal.size[kinds])]
    starts = starts_of(equal.size[kinds])[starts_of(np.concatenate(sizes))]
    return NearCopies(starts, rows, np.concatenate(free))


def sharing_all_but_one(
    codes: Ints, rows: Ints, weight: Ints, least: int
) -> Iterator[tuple[int, Ints, Ints]]:
    """For each column: which of the distinct `rows` match another elsewhere, and their classes.

    Halves the span of free columns, and at each step drops the rows whose class is a single row or
    weighs less than `least`, so most rows are hashed only a few times.
    """
    pending = [(0, len(codes), np.arange(len(rows)), np.zeros(len(rows), np.int64))]
    while pending and len(codes):
        start, stop, kept, keys = pending.pop()
        label, _, size = equal_keys(keys)
        shared = ((size > 1) & (np.bincount(label, weight[kept]) >= least))[label]
        kept, keys = kept[shared], keys[shared]
        if not len(kept):
            continue
        if stop - start == 1:
            yield start, kept, label[shared]
            continue
        middle = (start + stop) // 2
        pending.append((middle, stop, kept, keys + row_keys(codes, rows[kept], start, middle)))
        pending.append((start, middle, kept, keys + row_keys(codes, rows[kept], middle, stop)))


def equal_rows(codes: Ints) -> Classes:
    """The classes of equal rows of int32[columns, rows]."""
    return equal_keys(row_keys(codes, np.arange(codes.shape[1]), 0, len(codes)))


def row_keys(codes: Ints, rows: Ints, start: int, stop: int) -> Ints:
    """The part of the keys of `rows` that comes from the columns `start` to `stop`."""
    keys = np.zeros(len(rows), np.int64)
    _add_columns(np.ascontiguousarray(codes, np.int32), rows, start, stop, keys)
    return keys


def equal_keys(keys: Ints) -> Classes:
    """The classes of equal int64 keys, in linear time."""
    count = len(keys)
    slots = np.zeros(4 << count.bit_length(), np.int32)
    label, first = np.empty(count, np.int64), np.empty(count, np.int64)
    size = np.zeros(count, np.int64)
    found = _label_keys(keys, slots, label, first, size)
    return Classes(label, first[:found], size[:found])


def starts_of(sizes: Ints) -> Ints:
    """Where each of several runs laid end to end starts, and where the last one ends."""
    return np.concatenate([np.zeros(1, np.int64), np.cumsum(sizes)])


def ranges(starts: Ints, sizes: Ints) -> Ints:
    """`range(start, start + size)` for each pair, laid end to end."""
    offsets = starts_of(sizes)
    return np.repeat(starts - offsets[:-1], sizes) + np.arange(offsets[-1])


_MIX = -0x61C8864680B583EB  # 2^64 over the golden ratio


@kernel
def _add_columns(codes: Ints, rows: Ints, start: int, stop: int, keys: Ints) -> None:
    for column in range(start, stop):
        factor = column + 1
        for _ in range(3):
            factor *= _MIX
            factor ^= (factor >> 29) & 0x7FFFFFFFF
        for i in range(len(rows)):
            keys[i] += codes[column, np.uint64(rows[i])] * (factor | 1)


@kernel
def _label_keys(keys: Ints, slots: Ints, label: Ints, first: Ints, size: Ints) -> int:
    found, last = 0, len(slots) - 1
    for i in range(len(keys)):
        key = keys[i]
        slot = (((key ^ (key >> 32)) * _MIX) >> 32) & last
        while slots[slot] and keys[first[slots[slot] - 1]] != key:
            slot = (slot + 1) & last
        if not slots[slot]:
            first[found] = i
            found += 1
            slots[slot] = found
        label[i] = slots[slot] - 1
        size[label[i]] += 1
    return found
