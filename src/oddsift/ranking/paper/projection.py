"""The history's counts on a subset of columns, set against a surrogate (section 6.2)."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from typing import NamedTuple

import numpy as np

from oddsift.normal.counts import Counts
from oddsift.ranking.paper.specs import Surrogate
from oddsift.runtime.compiled import Floats, Ints
from oddsift.runtime.messages import InputError
from oddsift.tables import Records

Subset = tuple[int, ...]

# Ratios that are equal on paper must be equal here, or a tie never reaches the next part.
DECIMALS = 10


class History:
    """The records that detectors count on. A column's domain is the values seen in them."""

    def __init__(self, records: Records) -> None:
        self.records = records
        self.rows = len(records)
        self.columns = records.schema.columns[: records.schema.modelled]
        # A last count of 0 stands for every value that was never seen.
        self.value_counts = [
            np.bincount(codes, minlength=column.arity + 1)
            for codes, column in zip(records.codes, self.columns, strict=False)
        ]
        self.log_domains = np.log([np.count_nonzero(counts) for counts in self.value_counts])

    def count_of(self, column: int, codes: Ints) -> Ints:
        return self.value_counts[column].take(codes, mode="clip")

    def can_flag(self, subset: Sequence[int]) -> bool:
        return not all(self.columns[column].context for column in subset)

    def names(self, subset: Subset) -> list[str]:
        return [self.columns[column].name for column in subset]

    def subset(self, names: Sequence[str]) -> Subset:
        """The positions of named columns."""
        schema = self.records.schema
        positions = {column.name: index for index, column in enumerate(self.columns)}
        for name in names:
            if name in positions:
                continue
            for column in (*schema.columns, *schema.set_aside):
                if column.name == name:
                    raise InputError(
                        f"the detector cannot use column {name!r}, which is not modelled "
                        f"({column.why or column.role}); name it in `categorical` to count it"
                    )
            near = get_close_matches(name, positions, 1)
            hint = f"; did you mean {near[0]!r}?" if near else ""
            raise InputError(f"the detector names {name!r}, which is no modelled column{hint}")
        subset = tuple(positions[name] for name in names)
        if not self.can_flag(subset):
            raise InputError(f"the detector needs a column that is not context: {list(names)}")
        return subset


class Evidence(NamedTuple):
    """For each record: its class was `seen` so many times `among` the records of its context."""

    seen: Floats
    among: Floats
    log_surrogate: Floats

    @property
    def log_ratio(self) -> Floats:
        """Surrogate over history. A count of 0 gives infinity, or 1 if the surrogate is 0 too."""
        with np.errstate(divide="ignore", invalid="ignore"):
            logs = self.log_surrogate - np.log(self.seen / self.among)
        return np.where(np.isnan(logs), 0.0, logs.round(DECIMALS))


@dataclass(frozen=True, eq=False)
class Projection:
    """One ratio. Context columns are given, on both sides of it, and so are never the finding.

    A user's surrogate arrives as its probabilities over the combinations of known values.
    """

    history: History
    subset: Subset
    surrogate: Surrogate | Counts

    @cached_property
    def counts(self) -> Counts:
        return Counts.of(self.history.records.codes, self.subset)

    @cached_property
    def given(self) -> list[int]:
        """The places of the context columns within the subset."""
        return [i for i, column in enumerate(self.subset) if self.history.columns[column].context]

    @cached_property
    def judged(self) -> list[int]:
        return [place for place in range(len(self.subset)) if place not in self.given]

    @cached_property
    def _context_counts(self) -> Counts:
        return self.counts.summed_to(self.given)

    def evidence(self, records: Records, own: bool = False) -> Evidence:
        """`own` leaves each record out of its class's count."""
        values = records.codes[list(self.subset)]
        return self._evidence(values, self.counts.at(values), own)

    def classes(self, own: bool = False) -> Evidence:
        """The evidence for each class that the history holds."""
        return self._evidence(self.counts.combinations, self.counts.counts, own)

    @cached_property
    def levels(self) -> Floats:
        """Every log ratio that a record can have, in rising order."""
        seen = [self.classes(own).log_ratio for own in (False, True)]
        return np.unique(np.concatenate([*seen, [0.0, np.inf]]))

    def own_quantiles(self, shares: Floats | list[float]) -> Floats:
        """Quantiles of the history's log ratios, each record left out of its counts."""
        ratios = self.classes(own=True).log_ratio
        return np.quantile(ratios, shares, weights=self.counts.counts, method="inverted_cdf")

    def _evidence(self, values: Ints, count: Floats, own: bool) -> Evidence:
        among: Floats = np.full(len(count), float(self.history.rows))
        if self.given:
            among = self._context_counts.at(values, self.given)
        count, among = np.maximum(count - own, 0), _unless_only(among, own)
        with np.errstate(divide="ignore"):
            return Evidence(count, among, self._log_surrogate(values, own))

    def _log_surrogate(self, values: Ints, own: bool) -> Floats:
        history, logs = self.history, np.zeros(values.shape[1])
        if self.surrogate is Surrogate.INDEPENDENCE:
            for place in self.judged:
                counts = history.count_of(self.subset[place], values[place])
                logs += np.log(_unless_only(counts, own) / history.rows)
            return logs
        logs -= history.log_domains[[self.subset[place] for place in self.judged]].sum()
        if isinstance(self.surrogate, Counts):
            # The user's function was never asked about a new value, so that stays uniform.
            asked = self._asked.at(values) > 0
            logs[asked] = np.log(self.surrogate.at(values)[asked])
        return logs

    @cached_property
    def _asked(self) -> Counts:
        assert isinstance(self.surrogate, Counts)
        return Counts(self.surrogate.combinations, np.ones_like(self.surrogate.counts))


def _unless_only(totals: Floats | Ints, own: bool) -> Floats:
    """A history record stays in the totals around its class, unless it is their only source.

    Taken out, it would score just below the new records that it should tie with, and their
    p-values would drop by the weight of the whole tie.
    """
    return np.where(totals > own, totals, 0.0)
