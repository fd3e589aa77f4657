"""The counts of a part of the history: a pure function of each chunk, and a merge."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from oddsift.normal.counts import Counts
from oddsift.normal.network import Network, Node
from oddsift.normal.structure import Family
from oddsift.runtime.compiled import Ints
from oddsift.tables import Novelty, Records, Schema

_MERGED_AT_ONCE = 8


@dataclass(frozen=True)
class Census:
    """Codes from a column's arity up stand for the values in `novelty`."""

    network: Network
    novelty: Novelty
    rows: int

    @classmethod
    def of(cls, families: list[Family], records: Records) -> Self:
        return cls(Network.counted(families, records.codes), Novelty.of(records), len(records))

    @property
    def combinations(self) -> int:
        return sum(len(node.counts.counts) for node in self.network.nodes)


def merged(schema: Schema, parts: Iterable[Census]) -> Census:
    held: list[Census] = []
    waiting = 0
    for part in parts:
        held.append(part)
        waiting += part.combinations
        # Merging waits for as many new combinations as old, to stay linear when few recur.
        if len(held) > _MERGED_AT_ONCE and waiting > 2 * held[0].combinations:
            held = [_joined(schema, held)]
            waiting = held[0].combinations
    return _joined(schema, held)


def _joined(schema: Schema, parts: list[Census]) -> Census:
    novelty, recodings = Novelty.merged(schema, [part.novelty for part in parts])
    nodes = []
    for alike in zip(*(part.network.nodes for part in parts), strict=True):
        recoded = [_recoded(schema, *pair) for pair in zip(alike, recodings, strict=True)]
        nodes.append(replace(alike[0], counts=Counts.total(recoded)))
    return Census(Network(tuple(nodes)), novelty, sum(part.rows for part in parts))


def _recoded(schema: Schema, node: Node, recoding: dict[int, Ints]) -> Counts:
    combinations = node.counts.combinations.copy()
    for codes, column in zip(combinations, (*node.parents, node.column), strict=True):
        if column in recoding:
            arity = schema.columns[column].arity
            new = np.flatnonzero(codes >= arity)
            codes[new] = recoding[column][codes[new] - arity]
    return Counts(combinations, node.counts.counts)
