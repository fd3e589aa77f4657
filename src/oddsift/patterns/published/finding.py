"""What every published method works on, and what it returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from oddsift.normal.normal import Normal
from oddsift.runtime.compiled import Flags, Floats, Ints
from oddsift.tables import Records


@dataclass(frozen=True, eq=False)
class Group:
    rows: Ints  # of the pool, rising
    columns: Ints  # of the schema, rising
    score: float


@dataclass(frozen=True, eq=False)
class Finding:
    groups: tuple[Group, ...]  # disjoint, strongest first
    score: float  # of the rows as a data set
    order: Ints  # the rows that were searched, strangest first


Search = Callable[[Ints], Finding]


@dataclass(frozen=True, eq=False)
class Pool:
    """Records of which any part may be searched as a batch."""

    normal: Normal
    records: Records
    own: Flags  # the rows that are in the network's counts, and so are scored without themselves
    seed: int

    def per_row(self, measure: Callable[[Records, bool], Floats]) -> Floats:
        """Join `measure(records, own)` of both kinds of row. Its first axis runs over rows."""
        rows = [np.flatnonzero(self.own == own) for own in (False, True)]
        parts = [measure(self.records.take(rows[own]), own) for own in (False, True)]
        joined = np.empty((len(self.own), *parts[0].shape[1:]), parts[0].dtype)
        joined[rows[False]], joined[rows[True]] = parts
        return joined

    def surprise(self) -> Floats:
        """Minus the log-likelihood of each record."""
        return self.per_row(self.surprise_of)

    def surprise_of(self, records: Records, own: bool) -> Floats:
        surprise: Floats = -self.normal.log_likelihoods(records, own).sum(axis=0, dtype=np.float64)
        return surprise


def ranked(rows: Ints, groups: Sequence[Group], surprise: Floats) -> Ints:
    """The members of each group in turn and then the other rows, each part by `surprise`."""
    parts = [group.rows for group in groups]
    parts.append(np.setdiff1d(rows, np.concatenate([rows[:0], *parts]), assume_unique=True))
    return np.concatenate([part[np.argsort(-surprise[part], kind="stable")] for part in parts])


def mean_score(groups: Sequence[Group]) -> float:
    """The groups' scores, weighted by their sizes."""
    members = sum(len(group.rows) for group in groups)
    return sum(len(group.rows) * group.score for group in groups) / members if groups else 0.0
