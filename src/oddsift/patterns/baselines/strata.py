"""Records are compared within their context: Mondays with Mondays, a user with that user."""

from collections.abc import Sequence

import numpy as np

from oddsift.runtime.compiled import Ints
from oddsift.tables import Records
from oddsift.tables.keys import KeyIndex, row_keys

_LEAST_HISTORY = 20
_MOST_STRATA = 2_000
_LENT_EVERY = 5


def strata(pool: Records, history_rows: int, context: Sequence[int]) -> Ints:
    """Number each row's context from 0. The first `history_rows` are history, in random order.

    Contexts with too little history share stratum 0. If that has little history too, as when a new
    user comes, a fifth of all the history is moved there to stand for anyone.
    """
    if not context:
        return np.zeros(len(pool), np.int64)
    index = KeyIndex(row_keys(pool.codes, context))
    known = np.bincount(index.groups[:history_rows], minlength=len(index.firsts))
    largest = np.argsort(-known, kind="stable")[:_MOST_STRATA]
    largest = largest[known[largest] >= _LEAST_HISTORY]
    numbers = np.zeros(len(known), np.int64)
    numbers[largest] = 1 + np.arange(len(largest))
    found = numbers[index.groups]
    thin = found == 0
    if thin[:history_rows].sum() < 2 * thin[history_rows:].sum():
        found[:history_rows:_LENT_EVERY] = 0
    return found
