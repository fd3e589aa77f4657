"""How unlikely each cell of the pool is, measured so that the batch is treated like any other.

The network is learned again on history and batch together. One that had seen only the history
would suit it a little better even with each record left out, and clean batches would alert.
"""

import numpy as np

from oddsift.normal import Normal
from oddsift.normal.network import Network
from oddsift.patterns.pool import PART_ROWS
from oddsift.runtime import workers
from oddsift.runtime.compiled import Floats, Ints
from oddsift.tables import Records

_BLOCKS = 12
_BLUR_NATS = 0.4


def _surprise(normal: Normal, records: Records, own: bool) -> Floats:
    surprise = np.empty((records.schema.modelled, len(records)), np.float32)
    for span in workers.spans(len(records), PART_ROWS):
        marginal, dependence = normal.cells(records.take(slice(*span)), own)
        part = surprise[:, slice(*span)]
        part[:] = -(marginal + dependence)
        for node in normal.network.nodes:  # a wrong parent shows in its children: share the blame
            part[list(node.parents)] -= dependence[node.column] / max(len(node.parents), 1)
    return surprise


def given_the_rest(pool: Records, seed: int) -> Floats:
    """Modelled columns by rows, in nats: each record against all the others."""
    return _surprise(Normal.fit(pool, seed, rough=True), pool, own=True)


def given_one_side(pool: Records, periods: Ints, seed: int) -> Floats:
    """The same, with each period against half of the others, all before it or all after it.

    The batch has no future to explain a lasting change, such as a new timetable. If past periods
    had theirs, none would show how such a change looks on its first day.
    """
    families = Normal.fit(pool, seed, rough=True).network.families
    past = int(periods.max())
    size = -(-past // _BLOCKS)
    half = (past - size) // 2
    surprise = np.zeros((pool.schema.modelled, len(pool)), np.float32)
    for start, stop in [(0, 1), *((k, min(k + size, past + 1)) for k in range(1, past + 1, size))]:
        first = stop if stop + half <= past + 1 else start - half
        side = pool.take((periods >= first) & (periods < first + half))
        if len(side):
            rows = np.flatnonzero((periods >= start) & (periods < stop))
            normal = Normal(Network.counted(families, side.codes), side, len(side))
            surprise[:, rows] = _surprise(normal, pool.take(rows), own=False)
    # Each block has counts of its own. Without a blur, a common value that lies just above a
    # threshold in one block and just below it in the others would look like a surge.
    rng = np.random.default_rng(seed)
    for column in surprise:
        column += _BLUR_NATS * rng.standard_normal(len(column), np.float32)
    return surprise
