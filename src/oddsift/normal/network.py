"""The Bayesian network: each column's parents, and the history's counts under them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from oddsift.normal.counts import Counts
from oddsift.normal.structure import MAX_PARENTS, Family
from oddsift.runtime import workers
from oddsift.runtime.compiled import Floats, Ints


@dataclass(frozen=True)
class Node:
    """One column. `counts` is over its parents, in their order, and then the column itself."""

    column: int
    parents: tuple[int, ...]
    strength: float  # how many records' weight the marginal has in each conditional
    counts: Counts

    @cached_property
    def parent_counts(self) -> Counts:
        return self.counts.summed_to(range(len(self.parents)))

    def value_counts(self, arity: int) -> Floats:
        """The count of each code below `arity`, and a last 0 that stands for any other."""
        counts = np.bincount(self.counts.combinations[-1], self.counts.counts, arity + 1)
        return counts.astype(np.float64)

    def counts_at(self, codes: Ints) -> tuple[Floats, Floats]:
        """For each row: how often its value came with its parents' values, and how often they."""
        together = self.counts.at(codes, [*self.parents, self.column])
        return together, self.parent_counts.at(codes, self.parents)


@dataclass(frozen=True)
class Network:
    nodes: tuple[Node, ...]

    @classmethod
    def counted(cls, families: list[Family], codes: Ints) -> Self:
        def node(column: int) -> Node:
            parents, strength = families[column]
            return Node(column, parents, strength, Counts.of(codes, [*parents, column]))

        return cls(tuple(workers.each(node, range(len(families)))))

    @property
    def families(self) -> list[Family]:
        return [Family(node.parents, node.strength) for node in self.nodes]

    def __add__(self, other: Self) -> Self:
        """The counts of two histories under one structure."""
        pairs = zip(self.nodes, other.nodes, strict=True)
        return type(self)(tuple(replace(a, counts=a.counts + b.counts) for a, b in pairs))

    def to_state(self) -> dict[str, Any]:
        """The nodes' counts go end to end, since each array is a file of its own when stored."""
        return {
            "nodes": [
                {"parents": n.parents, "strength": n.strength, "size": len(n.counts.counts)}
                for n in self.nodes
            ],
            "combinations": np.concatenate([n.counts.combinations.ravel() for n in self.nodes]),
            "counts": np.concatenate([n.counts.counts for n in self.nodes]),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """Raises ValueError for numbers that kernels, which check no index, could not follow."""
        codes, counts, columns = state["combinations"], state["counts"], range(len(state["nodes"]))
        nodes = []
        for column, node in enumerate(state["nodes"]):
            parents, strength, size = node["parents"], node["strength"], node["size"]
            own_codes, codes = np.split(codes, [(len(parents) + 1) * size])
            own_counts, counts = np.split(counts, [size])
            combinations = own_codes.reshape(len(parents) + 1, len(own_counts))
            known = len(parents) <= MAX_PARENTS and all(parent in columns for parent in parents)
            if not known or combinations.min() < 0:
                raise ValueError("the network's counts do not fit its edges")
            nodes.append(Node(column, tuple(parents), strength, Counts(combinations, own_counts)))
        return cls(tuple(nodes))
