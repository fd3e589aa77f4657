"""Sparse counts of value combinations: memory follows what was observed, and counts add up."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from oddsift.runtime.compiled import Floats, Ints, kernel, subkernel

# Keys are odd, so that 0 can mark a free slot. Two combinations share a key once in 2**63.
START_KEY = np.uint64(0x243F6A8885A308D3)
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_ONE = np.uint64(1)
_HALF = np.uint64(32)


@subkernel
def extended_key(key: np.uint64, code: int) -> np.uint64:
    """The key of a combination with one more code at its end."""
    mixed = (key + np.uint64(2 * code)) * _MULTIPLIER
    return (mixed ^ (mixed >> _HALF)) * _MULTIPLIER | _ONE


@subkernel
def slot_of(slots: Ints, offset: int, mask: int, key: np.uint64) -> int:
    """Where `key` is, or would go, in the open-addressed table `slots[offset:offset+mask+1]`."""
    slot = int(key >> _HALF) & mask
    while slots[offset + slot] != key and slots[offset + slot] != 0:
        slot = (slot + 1) & mask
    return offset + slot


@kernel
def _fill_keys(codes: Ints, columns: Ints, keys: Ints) -> None:
    for column in columns:
        for row in range(len(keys)):
            keys[row] = extended_key(keys[row], codes[column, row])


@kernel
def _insert(keys: Ints, slots: Ints, slot_groups: Ints, groups: Ints, firsts: Ints) -> int:
    """Number the distinct keys as they come; -1 if they would fill over half of the table."""
    found = 0
    for row in range(len(keys)):
        slot = slot_of(slots, 0, len(slots) - 1, keys[row])
        if slots[slot] == 0:
            if 2 * found >= len(slots):
                return -1
            slots[slot] = keys[row]
            slot_groups[slot] = found
            firsts[found] = row
            found += 1
        groups[row] = slot_groups[slot]
    return found


@kernel
def _find(keys: Ints, slots: Ints, slot_groups: Ints, groups: Ints) -> None:
    for row in range(len(keys)):
        groups[row] = slot_groups[slot_of(slots, 0, len(slots) - 1, keys[row])]


def row_keys(codes: Ints, columns: Sequence[int] | None = None) -> Ints:
    """A 64-bit key for each row of `codes` (columns by rows), from `columns` in their order."""
    chosen = np.arange(len(codes)) if columns is None else np.array(columns, np.int64)
    keys = np.full(codes.shape[1], START_KEY)
    _fill_keys(np.ascontiguousarray(codes, np.int32), chosen, keys)
    return keys


class KeyIndex:
    """Numbers distinct keys from 0, in order of appearance.

    `groups` has each key's number, and `firsts` the position where each number first came.
    """

    def __init__(self, keys: Ints) -> None:
        self.groups = np.empty(len(keys), np.int32)
        firsts = np.empty(len(keys), np.int64)
        enough = 2 << len(keys).bit_length()
        size, found = 2, -1
        while found < 0:  # small tables first, as they stay in the processor's cache
            size = min(16 * size, enough)
            self.slots = np.zeros(size, np.uint64)
            self.slot_groups = np.full(size, -1, np.int32)
            found = _insert(keys, self.slots, self.slot_groups, self.groups, firsts)
        self.firsts = firsts[:found].copy()

    def find(self, keys: Ints) -> Ints:
        """The number of each key, or -1 for one that is not indexed."""
        groups = np.empty(len(keys), np.int32)
        _find(keys, self.slots, self.slot_groups, groups)
        return groups


@dataclass(frozen=True)
class Counts:
    """How often each observed combination of some columns came."""

    combinations: Ints  # columns by distinct combinations
    counts: Floats

    @classmethod
    def of(cls, codes: Ints, columns: Sequence[int], weights: Floats | None = None) -> Self:
        index = KeyIndex(row_keys(codes, columns))
        counts = np.bincount(index.groups, weights, len(index.firsts)).astype(np.float64)
        return cls(codes[np.ix_(np.array(columns, np.int64), index.firsts)], counts)

    @classmethod
    def total(cls, parts: Sequence[Self]) -> Self:
        combinations = np.hstack([part.combinations for part in parts])
        counts = np.concatenate([part.counts for part in parts])
        return cls.of(combinations, range(len(combinations)), counts)

    def __add__(self, other: Self) -> Self:
        return self.total([self, other])

    def summed_to(self, positions: Sequence[int]) -> Self:
        """The counts of some of these columns, given by their positions here."""
        return self.of(self.combinations, positions, self.counts)

    @cached_property
    def _index(self) -> KeyIndex:
        return KeyIndex(row_keys(self.combinations))

    def at(self, codes: Ints, columns: Sequence[int] | None = None) -> Floats:
        """The count of each row's combination in `columns`; 0 where it was never seen."""
        found = self._index.find(row_keys(codes, columns))
        return np.where(found >= 0, self.counts[found], 0.0)

    def to_state(self) -> dict[str, Any]:
        return {"combinations": self.combinations, "counts": self.counts}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(state["combinations"], state["counts"])
