"""64-bit keys for strings and for combinations of codes, and a hash table that numbers keys."""

import secrets
from collections.abc import Sequence

import numpy as np
import polars as pl

from oddsift.runtime.compiled import Ints, kernel, subkernel

# Keys are odd, so that 0 can mark a free slot. Two combinations share a key once in 2**63.
START_KEY = np.uint64(0x243F6A8885A308D3)
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_ONE = np.uint64(1)
_HALF = np.uint64(32)
_SEED = secrets.randbits(32)  # so that nobody can prepare a string that passes for another
_NULL = pl.Series([None], dtype=pl.String)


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
    With `least_slots`, a power of 2, to spare, keys seldom collide and are found sooner.
    """

    def __init__(self, keys: Ints, least_slots: int = 32) -> None:
        self.groups = np.empty(len(keys), np.int32)
        firsts = np.empty(len(keys), np.int64)
        enough = 2 << len(keys).bit_length()
        size, found = least_slots, -1
        while found < 0:  # small tables first, as they stay in the processor's cache
            self.slots = np.zeros(size, np.uint64)
            self.slot_groups = np.full(size, -1, np.int32)
            found = _insert(keys, self.slots, self.slot_groups, self.groups, firsts)
            size = min(16 * size, enough)
        self.firsts = firsts[:found].copy()

    def find(self, keys: Ints, out: Ints | None = None) -> Ints:
        """The number of each key, or -1 for one that is not indexed."""
        groups = np.empty(len(keys), np.int32) if out is None else out
        _find(keys, self.slots, self.slot_groups, groups)
        return groups


class TextIndex:
    """Finds strings among known ones by their hashes, four times as fast as an Enum cast.

    Null has code 0, and the values follow from 1. Valid only in the process that made it.
    """

    def __init__(self, values: pl.Series) -> None:
        keys = pl.concat([_NULL, values]).hash(_SEED).to_numpy() | _ONE
        self.index = KeyIndex(keys, least_slots=min(64 << len(keys).bit_length(), 2**14))

    def find(self, text: pl.Series, out: Ints) -> None:
        """Write each cell's code to `out`, or -1 if it is none of the values."""
        for hashes in text.hash(_SEED).get_chunks():
            self.index.find(hashes.to_numpy() | _ONE, out[: len(hashes)])
            out = out[len(hashes) :]
