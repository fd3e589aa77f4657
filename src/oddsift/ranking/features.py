"""The columns as the batch learners see them: at most 256 bins each, cut from both tables alike."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from oddsift.ranking.closeness import Closeness
from oddsift.runtime.compiled import Flags, Floats, Ints
from oddsift.tables import Records, bin_codes, bin_edges

_MOST_BINS = 256
_NUMBER_BINS = 48
_TAIL_SHARES = np.array([0.001, 0.002, 0.004, 0.007, 0.012])
_LEAST_COUNT = 3


class Sample(NamedTuple):
    """The records to learn from: the history's, and from `first_new` on the batch's."""

    bins: Ints  # features by rows
    keys: Ints  # random bits, which settle the trees and folds that may learn from each row
    first_new: int


class _NumberBins(NamedTuple):
    """Bin 0 holds missing numbers."""

    column: int
    number: int
    edges: Floats
    medians: Floats  # of the values in each bin from 1 on

    @classmethod
    def learn(cls, column: int, history: Records, batch: Records) -> Self:
        number = history.schema.numeric.index(column)
        values = np.concatenate([history.numbers[number], batch.numbers[number]])
        values = np.sort(values[~np.isnan(values)])
        if not len(values):
            return cls(column, number, values, np.zeros(1))
        outer = (len(values) * _TAIL_SHARES).astype(np.int64)
        edges = np.union1d(bin_edges(values, _NUMBER_BINS), values[[*outer, *(-1 - outer)]])
        edges = edges[edges > values[0]]
        starts = np.concatenate([[0], values.searchsorted(edges), [len(values) - 1]])
        return cls(column, number, edges, values[(starts[:-1] + starts[1:]) // 2])

    @property
    def size(self) -> int:
        return len(self.edges) + 2

    def of(self, records: Records) -> Ints:
        bins = np.empty(len(records), np.uint8)
        bin_codes(records.numbers[self.number], self.edges, bins)
        return bins


class _CategoryBins(NamedTuple):
    """Bin 0 holds the values that are rare in the two tables together.

    A bin for "never seen" would hold batch records alone, and so look odd in every clean batch.
    """

    column: int
    known: Ints  # the bin of each code of the history
    new: dict[str, int]  # and of each label that only the batch has
    size: int

    @classmethod
    def learn(cls, column: int, history: Records, batch: Records, favour: int) -> Self:
        arity, labels = history.schema.columns[column].arity, batch.unseen[column]
        counts = favour * np.bincount(batch.codes[column], minlength=arity + len(labels))
        counts[:arity] += np.bincount(history.codes[column], minlength=arity)[:arity]
        common = np.argsort(-counts, kind="stable")[: _MOST_BINS - 1]
        common = common[counts[common] >= _LEAST_COUNT]
        bins = np.zeros(len(counts), np.uint8)
        bins[common] = 1 + np.arange(len(common))
        new = {labels[int(code - arity)]: int(bins[code]) for code in common[common >= arity]}
        return cls(column, bins[:arity], new, len(common) + 1)

    def of(self, records: Records) -> Ints:
        labels = records.unseen[self.column]
        new = np.zeros(len(labels), np.uint8)
        if self.new and len(labels):
            new = labels.replace_strict(self.new, default=0, return_dtype=pl.UInt8).to_numpy()
        bins: Ints = np.concatenate([self.known, new]).take(records.codes[self.column])
        return bins


@dataclass(frozen=True)
class Features:
    cuts: tuple[_NumberBins | _CategoryBins, ...]
    counts: tuple[Ints, ...]  # for each feature, the history's and the batch's rows by bin

    @classmethod
    def learn(cls, columns: Ints, history: Records, batch: Records, favour: int = 1) -> Self:
        """Bins for those of `columns` that vary. A batch record counts `favour` times for a bin."""
        cuts, counts = [], []
        for column in columns.tolist():
            cut = (
                _NumberBins.learn(column, history, batch)
                if column in history.schema.numeric
                else _CategoryBins.learn(column, history, batch, favour)
            )
            both = np.array([np.bincount(cut.of(t), minlength=cut.size) for t in (history, batch)])
            if np.count_nonzero(both.sum(axis=0)) > 1:
                cuts.append(cut)
                counts.append(both)
        return cls(tuple(cuts), tuple(counts))

    def steady(self) -> Self:
        """Without the columns in which the batch has moved as a whole.

        Interesting records are a minority. A column that sets most of the batch apart, such as a
        running number, tells nothing about which of its records to look at.
        """
        kept = []
        for index, (old, new) in enumerate(self.counts):
            expected = old / old.sum() * new.sum()
            if (new - expected)[new > expected + 3 * np.sqrt(expected + 1)].sum() <= new.sum() / 2:
                kept.append(index)
        return type(self)(tuple(self.cuts[i] for i in kept), tuple(self.counts[i] for i in kept))

    @cached_property
    def columns(self) -> Ints:
        return np.array([cut.column for cut in self.cuts], np.int64)

    @cached_property
    def ordered(self) -> Flags:
        return np.array([isinstance(cut, _NumberBins) for cut in self.cuts], bool)

    @cached_property
    def starts(self) -> Ints:
        """Where each feature's bins begin, and the last ones end, when all are laid in a row."""
        return np.cumsum([0, *(cut.size for cut in self.cuts)])

    def bins(self, records: Records) -> Ints:
        """Features by rows."""
        bins = np.empty((len(self.cuts), len(records)), np.uint8)
        for row, cut in zip(bins, self.cuts, strict=True):
            row[:] = cut.of(records)
        return bins

    def positions(self, numbers: Ints, closeness: Closeness) -> Floats:
        """These features by bins: where each lies from the mean. A missing number lies at it."""
        table = np.zeros((len(numbers), _MOST_BINS))
        for row, feature in zip(table, numbers, strict=True):
            cut, counts = self.cuts[feature], self.counts[feature].sum(axis=0)[1:]
            assert isinstance(cut, _NumberBins)
            positions = closeness.positions(cut.number, cut.medians)
            row[1 : cut.size] = positions - np.average(positions, weights=counts)
        return table

    @cached_property
    def likeness(self) -> list[Floats]:
        """For each feature, how alike any two of its bins are: a prior covariance of effects.

        Near bins of a number are alike. Distance is by the log odds of rank, so that the
        tails, where few records lie, still count as far from the bulk.
        """
        matrices = [np.eye(cut.size, dtype=np.float32) for cut in self.cuts]
        for feature in np.flatnonzero(self.ordered):
            counts = self.counts[feature].sum(axis=0)[1:] + 0.5
            ranks = (np.cumsum(counts) - counts / 2) / counts.sum()
            places = np.log(ranks / (1 - ranks))
            near = np.exp(-np.abs(places[:, None] - places) / 8)
            matrices[feature][1:, 1:] = 2 * near + 0.03 * np.eye(len(near))
        return matrices

    @cached_property
    def centred_likeness(self) -> list[Floats]:
        """`likeness` for effects that average 0 over the records.

        To share a usual value then means little, and to share a rare one much.
        """
        matrices = []
        for likeness, counts in zip(self.likeness, self.counts, strict=True):
            shares = counts.sum(axis=0) / counts.sum()
            means = likeness @ shares
            matrices.append(likeness - means - means[:, None] + shares @ means)
        return matrices
