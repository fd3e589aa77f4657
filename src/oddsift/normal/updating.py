"""Taking records out of a model of normal and adding others, without the old history at hand.

A record is forgotten whole and never down-weighted. So every count stays a number of records,
leaving one out still takes away exactly 1, and the reference stays a sample at one even rate.
"""

from dataclasses import replace

import numpy as np

from oddsift.normal.counts import Counts
from oddsift.normal.network import Network, Node
from oddsift.normal.normal import Normal
from oddsift.runtime.compiled import Flags
from oddsift.tables import NO_TIME, Records, sample_size

_OVERALL_WEIGHT = 10  # in reference records, of the overall share kept in each combination's own


def without(normal: Normal, share: float, rng: np.random.Generator) -> Normal:
    """Less `share` of its records: the oldest, or a random choice of those with no time.

    That is exact for the reference's records. Each other record goes with the chance that the
    reference shows for its combination of values.
    """
    kept = ~_forgotten(normal.reference, share, rng)
    if kept.all():
        return normal
    nodes = tuple(_thinned(node, normal.reference, kept, rng) for node in normal.network.nodes)
    rows = round(normal.history_rows * kept.mean())
    return Normal(Network(nodes), normal.reference.take(kept), rows)


def joined(old: Normal, new: Normal, rng: np.random.Generator) -> Normal:
    """Two histories under one structure. `new` has the schema, an extension of the old one."""
    parts = [part for part in (old, new) if part.history_rows]
    rows = old.history_rows + new.history_rows
    most = sample_size(len(new.schema.columns))
    rate = min(most / rows, *(len(part.reference) / part.history_rows for part in parts))
    # Rounded at random, or a run of small updates would never enter the reference.
    sizes = [int(rate * part.history_rows + rng.random()) for part in parts]
    drawn = [_timed(p.reference.take(slice(size))) for p, size in zip(parts, sizes, strict=True)]
    reference = Records.concat(drawn, new.schema)
    return Normal(old.network + new.network, reference.take(rng.permutation(len(reference))), rows)


def _timed(records: Records) -> Records:
    """One table without the time column must not cost the others their times."""
    if records.times is None and records.schema.time is not None:
        return replace(records, times=np.full(len(records), NO_TIME))
    return records


def _forgotten(reference: Records, share: float, rng: np.random.Generator) -> Flags:
    forgotten = rng.random(len(reference)) < share
    if reference.times is not None and (timed := reference.times != NO_TIME).any():
        # Records of one time go together, since half a day would look like a quiet day.
        moments = reference.times[timed]
        _, places, counts = np.unique(moments, return_inverse=True, return_counts=True)
        forgotten[timed] = (np.cumsum(counts) - counts / 2 < share * counts.sum())[places]
    return forgotten


def _thinned(node: Node, reference: Records, kept: Flags, rng: np.random.Generator) -> Node:
    columns, cells = [*node.parents, node.column], node.counts.combinations
    sampled = Counts.of(reference.codes, columns).at(cells)
    staying = Counts.of(reference.codes, columns, kept.astype(np.float64)).at(cells)
    chance = (staying + _OVERALL_WEIGHT * kept.mean()) / (sampled + _OVERALL_WEIGHT)
    others = np.maximum(node.counts.counts - sampled, 0).astype(np.int64)
    counts = staying + rng.binomial(others, chance)
    return replace(node, counts=Counts(cells.compress(counts > 0, axis=1), counts[counts > 0]))
