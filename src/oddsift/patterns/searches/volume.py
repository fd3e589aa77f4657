"""Findings about how many records came: a batch of unusual size, or a value gone silent."""

from typing import NamedTuple

import numpy as np

from oddsift.patterns.baselines.departures import LEAST_PER_SLOT, departures
from oddsift.patterns.baselines.drift import PastPeriods
from oddsift.patterns.baselines.significance import PValue
from oddsift.patterns.findings import wording
from oddsift.patterns.items import RARE
from oddsift.patterns.pattern import Kind, Pattern
from oddsift.patterns.pool import Pool
from oddsift.runtime.compiled import Floats

_SILENT_SHARE = 0.25  # of the expected count
_LEAST_USUAL = 5.0
_LEAST_OTHERS = 0.1  # of the total, for a value that nearly every record has
_ALIKE = 1.4
_MOST_VALUES = 2_000


class Count(NamedTuple):
    score: float
    kind: Kind
    observed: int
    expected: float
    position: int = -1  # for a silence: its column among the items, and its item
    item: int = -1

    def pattern(self, pool: Pool, p_value: PValue) -> Pattern:
        columns: tuple[str, ...] = ()
        if self.kind == "silence":
            columns = (wording.column_name(pool, self.position),)
            value = wording.value_name(pool, self.position, self.item)
            rule = f"{columns[0]} = {value} has {'almost ' * (self.observed > 0)}stopped"
        elif self.expected < 1:
            rule = "records at a time that usually has none"
        elif self.observed:
            change = self.observed / self.expected - 1
            rule = f"{abs(change):.0%} {'more' if change > 0 else 'fewer'} records than usual"
        else:
            rule = "no records at all"
        counts = (self.observed, float(self.expected), float(self.score))
        return Pattern((), columns, rule, *counts, *p_value, kind=self.kind, search=self.kind)


def is_echo(count: Pattern, others: list[Pattern]) -> bool:
    """Whether other findings account for a volume, or took over the records of a silent value."""
    change = count.observed - count.expected
    if count.kind == "silence":
        takers = [p for p in others if p.kind == "group" and set(count.columns) & set(p.columns)]
        return sum(p.observed - p.expected for p in takers) >= -change / 2
    return sum(max((p.observed - p.expected) / change, 0) for p in others) >= 0.5


class Volumes:
    """`explained` records of the batch are known patterns, and are not in the pool.

    They may have come on top of the usual records or in their place, so they count as whichever
    fits.
    """

    def __init__(self, baseline: PastPeriods, pool: Pool, explained: int) -> None:
        self.baseline, self.items, self.explained = baseline, pool.items, explained
        self.values: list[tuple[int, int]] = []
        counts: list[Floats] = [np.zeros((0, len(baseline.slots)))]
        items, derived = pool.items, [pool.records.schema.columns[c].derived for c in pool.columns]
        for position in np.flatnonzero(~(items.ordered | derived)).tolist():
            codes = items.codes[items.span(position)][:_MOST_VALUES]
            values = np.minimum(items.of_rows[position], len(codes))
            by_period = baseline.by_period(values, len(codes) + 1)[:-1]
            usual = np.median(by_period / baseline.sampled, axis=1) >= _LEAST_USUAL
            watched = np.flatnonzero(usual & (codes != RARE) & (codes != 0))
            self.values += [(position, item) for item in watched.tolist()]
            counts.append(by_period[watched])
        self.counts = np.vstack(counts)

    def findings(self) -> list[Count]:
        """The batch's silences, less those within a stronger one, and then its volume."""
        found, quiet = [], np.zeros(self.items.of_rows.shape[1], np.bool_)
        total, silences = self.counts_of(0)
        for silence in silences:
            rows = self.items.of_rows[silence.position] == silence.item
            if quiet[rows].mean() < 1 - _SILENT_SHARE:
                found.append(silence)
                quiet |= rows
        return [*found, total]

    def counts_of(self, period: int) -> tuple[Count, list[Count]]:
        """A period's volume, and its silences with the strongest first."""
        total = self._total(period)
        return total, self._silences(period, total.expected)

    def _total(self, period: int) -> Count:
        slots, sampled = self.baseline.slots, self.baseline.sampled
        totals = np.array([self.baseline.totals] * 2)
        totals[1, 0] += self.explained
        (fewest, most), (expected, _) = departures(totals, sampled, slots, period)
        score = max(fewest, -most, 0.0)
        if np.count_nonzero(slots == slots[period]) <= LEAST_PER_SLOT:
            # Its weekday's volume is not known yet, so any that was seen before may be usual.
            ratios = np.delete(totals[0] / sampled, period) / max(totals[0, period], 1)
            score *= not ((ratios > 1 / _ALIKE) & (ratios < _ALIKE)).any()
        return Count(score, "volume", int(totals[1, period]), expected)

    def _silences(self, period: int, usual_size: float) -> list[Count]:
        """A value is judged beside the other records, so a quiet day has none."""
        totals = self.baseline.totals
        usual = self.counts.sum(axis=1) / totals.sum() * totals[period]
        low = np.flatnonzero(self.counts[:, period] < 2 * _SILENT_SHARE * usual)
        # The period's size is that which its other records imply, but no more than usual.
        sizes = np.tile(totals, (len(low), 1))
        rest = np.maximum(1 - usual[low] / max(totals[period], 1), _LEAST_OTHERS)
        sizes[:, period] = np.minimum(
            (totals[period] - self.counts[low, period]) / rest, usual_size
        )
        scores, expected = departures(self.counts[low], sizes, self.baseline.slots, period)
        explained, penalty = self.explained * (period == 0), np.log(len(self.values) + 1)
        found = [
            Count(-score - penalty, "silence", int(self.counts[k, period]), mean, *self.values[k])
            for k, score, mean in zip(low, scores, expected, strict=True)
            if self.counts[k, period] + explained < _SILENT_SHARE * mean
        ]
        return sorted(found, reverse=True)
