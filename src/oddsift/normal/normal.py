"""The model of normal: a network counted on the whole history, and a reference drawn from it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from oddsift.normal.gains import smoothed_share
from oddsift.normal.likelihood import Cells, Lookup, cells_of, pack
from oddsift.normal.network import Network
from oddsift.normal.structure import learn_structure
from oddsift.runtime import workers
from oddsift.runtime.compiled import Floats, Ints
from oddsift.tables import Records, Schema, sample_size

_HELD_OUT_ROWS = 3_000
_RANGE_REFERENCE_ROWS = 50_000
_TIED_NATS = 0.1


@dataclass(frozen=True)
class Normal:
    """`reference` is the history, or a uniform sample of it, in random order.

    Its records are in the network's counts, so they are scored with `own=True`, which leaves each
    one out. Scored in sample they would look too likely, and every p-value would run low.
    """

    network: Network
    reference: Records
    history_rows: int

    @classmethod
    def fit(cls, history: Records, seed: int, rough: bool = False) -> Self:
        schema = history.schema
        order = np.random.default_rng(seed).permutation(len(history))
        reference = history.take(order[: sample_size(len(schema.columns))])
        modelled = schema.columns[: schema.modelled]
        # Edges suit the rows that chose them, even left out. A short history's p-values would
        # run low if all of its rows had a say.
        held_out = 0 if rough or len(reference) < 200 else min(len(reference) // 2, _HELD_OUT_ROWS)
        families = learn_structure(
            reference.codes[: schema.modelled, : len(reference) - held_out],
            np.array([column.context for column in modelled]),
            rough,
        )
        return cls(Network.counted(families, history.codes), reference, len(history))

    @property
    def schema(self) -> Schema:
        return self.reference.schema

    @cached_property
    def flaggable(self) -> Ints:
        """The modelled columns that are not context."""
        modelled = self.schema.columns[: self.schema.modelled]
        return np.flatnonzero([not column.context for column in modelled])

    @cached_property
    def lookup(self) -> Lookup:
        return pack(self.network, self.reference)

    def cells(self, records: Records, own: bool = False) -> Cells:
        return cells_of(self.lookup, records, own)

    def log_likelihoods(
        self, records: Records, own: bool = False, published: bool = False
    ) -> Floats:
        """log P(value | parents), flaggable columns by rows.

        `published` smooths as the FGSS paper does, toward uniform with the weight of one record.
        """
        cells = self.cells(records, own)
        if not published:
            return (cells.marginal + cells.dependence)[self.flaggable]
        likelihoods = np.empty((len(self.flaggable), len(records)), np.float32)
        for position, column in enumerate(self.flaggable):
            node, arity = self.network.nodes[column], self.schema.columns[column].arity
            together, parents = (np.maximum(c - own, 0) for c in node.counts_at(records.codes))
            likelihoods[position] = np.log((together + 1 / arity) / (parents + 1))
            if column in self.schema.numeric:  # within its bin, a number keeps its density
                counts = node.value_counts(arity)
                shares = np.log(smoothed_share(counts, counts.sum(), arity))
                likelihoods[position] += cells.marginal[column] - shares[records.codes[column]]
        return likelihoods

    def _comparable(self, records: Records, own: bool, published: bool) -> Floats:
        """Leaving a record out barely moves a common value, but would break its ties."""
        in_sample = self.log_likelihoods(records, False, published)
        if not own:
            return in_sample
        left_out = self.log_likelihoods(records, True, published)
        return np.where(in_sample - left_out < _TIED_NATS, in_sample, left_out)

    @cached_property
    def _sorted_references(self) -> dict[bool, Floats]:
        return {}

    def pvalue_ranges(self, records: Records, published: bool = False, own: bool = False) -> Floats:
        """Rows by flaggable columns by (least, greatest) p-value of each cell's likelihood."""
        if published not in self._sorted_references:
            sample = self.reference.take(np.arange(min(len(self.reference), _RANGE_REFERENCE_ROWS)))
            self._sorted_references[published] = np.sort(self._comparable(sample, True, published))
        reference = self._sorted_references[published]
        likelihoods = self._comparable(records, own, published)
        ranges = np.empty((len(records), len(likelihoods), 2))

        def fill(column: int) -> None:
            ranges[:, column, 0] = np.searchsorted(reference[column], likelihoods[column], "left")
            not_above = np.searchsorted(reference[column], likelihoods[column], "right")
            ranges[:, column, 1] = not_above + 1

        workers.each(fill, range(len(likelihoods)))
        ranges /= reference.shape[1] + 1
        return ranges

    def to_state(self) -> dict[str, Any]:
        return {
            "network": self.network.to_state(),
            "reference": self.reference.to_state(),
            "history_rows": self.history_rows,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any], schema: Schema) -> Self:
        reference = Records.from_state(state["reference"], schema)
        network = Network.from_state(state["network"])
        if len(network.nodes) != schema.modelled or not len(reference):
            raise ValueError("the network does not fit the columns")
        return cls(network, reference, state["history_rows"])
