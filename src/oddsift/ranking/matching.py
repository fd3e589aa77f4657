"""Choose the history records to which a batch is fairly compared."""

import numpy as np

from oddsift.normal import Normal
from oddsift.runtime.compiled import Ints
from oddsift.tables import Records

_RAKING_ROUNDS = 3
_FULLY_MATCHED = 0.95  # the share of the batch whose context is matched in true proportion


def matching_rows(normal: Normal, batch: Records, rng: np.random.Generator) -> Ints:
    """Rows of the reference among which each context value is as common as it is in `batch`.

    A batch of Mondays then meets past Mondays, and what is usual on them does not look new. Fewer
    rows mean coarser p-values, so a weekday or hour on which nothing depends is not matched.
    """
    history, schema = normal.reference, normal.schema
    parents = {parent for node in normal.network.nodes for parent in node.parents}
    context = [
        (np.minimum(history.codes[index], column.arity), batch.codes[index], column.arity + 1)
        for index, column in enumerate(schema.columns[: schema.modelled])
        if column.context and (index in parents or not column.derived)
    ]
    weights = np.ones(len(history))
    for old, new, size in context * _RAKING_ROUNDS:
        wanted = np.bincount(new, minlength=size)[:size]
        raked = weights * (wanted / (np.bincount(old, weights, size) + 1e-300))[old]
        if raked.any():  # a context that the history never had cannot be matched
            weights = raked
    ascending = np.sort(weights)
    mass = np.cumsum(ascending)
    certain = ascending[mass.searchsorted(_FULLY_MATCHED * mass[-1])]
    return np.flatnonzero(rng.random(len(history)) * certain < weights)
