"""Finding strings among known ones by their 64-bit hashes, four times as fast as an Enum cast."""

import secrets
from collections.abc import Sequence

import numpy as np
import polars as pl

from oddsift.runtime.compiled import Ints
from oddsift.tables.keys import KeyIndex

_SEED = secrets.randbits(32)  # so that nobody can prepare a value that passes for another
_NULL = pl.Series([None], dtype=pl.String)


def text_keys(columns: Sequence[pl.Series]) -> list[Ints]:
    """The keys of text columns of one length. They hold only in the process that made them."""
    if not columns:
        return []
    frame = pl.DataFrame({str(place): cells for place, cells in enumerate(columns)})
    return [_odd(hashes) for hashes in frame.select(pl.all().hash(_SEED)).get_columns()]


def index_of(values: pl.Series) -> KeyIndex:
    """Finds null's key as 0, and those of the `values` from 1 on."""
    keys = _odd(pl.concat([_NULL, values]).hash(_SEED))
    return KeyIndex(keys, least_slots=min(64 << len(keys).bit_length(), 2**14))


def _odd(hashes: pl.Series) -> Ints:
    keys: Ints = hashes.rechunk().to_numpy() | np.uint64(1)
    return keys
