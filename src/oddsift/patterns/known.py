"""Several models of normal: patterns that the user has explained, and their recurrences."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from oddsift.normal import Normal
from oddsift.patterns.groups import GroupModel, best_top
from oddsift.patterns.pattern import Recurrence
from oddsift.patterns.pool import Pool
from oddsift.patterns.regions import Split, excesses
from oddsift.runtime.compiled import Flags, Floats, Ints
from oddsift.tables import Records

_LEAST_EXCESS = 3.0
_SLACK = 3.0  # nats by which a recurrence may be less typical than the least typical example


class Known(NamedTuple):
    name: str
    examples: Records


def recurrences(
    known: Sequence[Known], normal: Normal, reference_rows: Ints, batch: Records
) -> tuple[tuple[Recurrence, ...], Flags]:
    """The known patterns that the batch has in excess, and which rows they explain.

    The marks cover the reference rows and then the batch, so that both can be set aside alike.
    """
    history, both = len(reference_rows), len(reference_rows) + len(batch)
    explained = np.zeros(both, np.bool_)
    if not known:
        return (), explained
    pool = Pool.of(normal, reference_rows, batch, *(pattern.examples for pattern in known))
    model, split = GroupModel(pool), Split.of(np.arange(history, both), np.ones(both))
    found, stop = [], both
    for name, examples in known:
        start, stop = stop, stop + len(examples)
        scores = model.log_ratios(np.arange(start, stop))
        least = _least_typical(np.append(scores[:history], scores[start:stop]), history)
        open_scores = np.where(~explained & (scores[:both] > least - _SLACK), scores[:both], 0)
        rows = best_top(open_scores, split)
        if excesses(split.packed[rows].sum(keepdims=True), split.share)[0] >= _LEAST_EXCESS:
            rows = np.union1d(rows, np.flatnonzero(open_scores >= least))
            explained[rows] = True
            members = tuple((rows[rows >= history] - history).tolist())
            expected = np.count_nonzero(rows < history) * len(batch) / history
            found.append(Recurrence(name, members, expected))
    return tuple(found), explained


def _least_typical(scores: Floats, history: int) -> float:
    """The score that best parts the examples from the `history` rows before them."""
    examples = Split.of(np.arange(history, len(scores)), np.ones(len(scores)))
    return float(scores[best_top(scores, examples)].min(initial=np.inf))
