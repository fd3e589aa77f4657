"""Several models of normal: patterns that the user has explained, and their recurrences."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from oddsift.normal import Normal
from oddsift.patterns.groups import GroupModel, best_top
from oddsift.patterns.pattern import Recurrence
from oddsift.patterns.pool import Pool
from oddsift.patterns.regions import excesses
from oddsift.runtime.compiled import Flags, Ints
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
    model, numbers = GroupModel(pool), np.arange(len(pool))
    in_history, in_batch = numbers < history, (numbers >= history) & (numbers < both)
    found, start = [], both
    for name, examples in known:
        is_example = (numbers >= start) & (numbers < start + len(examples))
        start += len(examples)
        scores = model.log_ratios(np.flatnonzero(is_example))
        share = len(examples) / (history + len(examples))
        typical = best_top(scores, is_example, in_history | is_example, share)
        if not len(typical):
            continue
        least = scores[typical].min()
        open_scores = np.where(~explained & (scores[:both] > least - _SLACK), scores[:both], 0)
        rows = best_top(open_scores, in_batch[:both], np.ones(both), len(batch) / both)
        members = rows[rows >= history]
        (excess,) = excesses(np.array([len(members)]), np.array([len(rows)]), len(batch) / both)
        if excess >= _LEAST_EXCESS:
            rows = np.union1d(rows, np.flatnonzero(open_scores >= least))
            explained[rows] = True
            expected = np.count_nonzero(rows < history) * len(batch) / history
            found.append(
                Recurrence(name, tuple((rows[rows >= history] - history).tolist()), expected)
            )
    return tuple(found), explained
