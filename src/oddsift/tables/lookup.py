"""Finding strings among known ones by their 64-bit hashes, four times as fast as an Enum cast."""

import secrets

import numpy as np
import polars as pl

from oddsift.runtime.compiled import Ints
from oddsift.tables.keys import KeyIndex

_SEED = secrets.randbits(32)  # so that nobody can prepare a value that passes for another
_NULL = pl.Series([None], dtype=pl.String)
_ODD = np.uint64(1)


class TextIndex:
    """Null has code 0, and the values follow from 1. Valid only in the process that made it."""

    def __init__(self, values: pl.Series) -> None:
        keys = pl.concat([_NULL, values]).hash(_SEED).to_numpy() | _ODD
        self.index = KeyIndex(keys, least_slots=min(64 << len(keys).bit_length(), 2**14))

    def find(self, text: pl.Series, out: Ints) -> None:
        """Write each cell's code to `out`, or -1 if it is none of the values."""
        for hashes in text.hash(_SEED).get_chunks():
            self.index.find(hashes.to_numpy() | _ODD, out[: len(hashes)])
            out = out[len(hashes) :]
