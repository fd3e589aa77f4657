"""Findings about how many records came: a batch of unusual size, or a value gone silent."""

from typing import NamedTuple

import numpy as np

from oddsift.patterns import wording
from oddsift.patterns.departures import departures
from oddsift.patterns.drift import PastPeriods
from oddsift.patterns.items import RARE, Items
from oddsift.patterns.pattern import Kind, Pattern
from oddsift.patterns.pool import Pool
from oddsift.patterns.significance import PValue
from oddsift.runtime.compiled import Floats

_SILENT_SHARE = 0.25  # of the expected count
_LEAST_USUAL = 5.0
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


def is_echo(count: Pattern, groups: list[Pattern]) -> bool:
    """Whether the groups account for a volume, or took over the records of a silent value."""
    change = count.observed - count.expected
    moved = sum(
        group.observed - group.expected
        for group in groups
        if change > 0 or set(count.columns) & set(group.columns)
    )
    return moved >= abs(change) / 2


class Volumes:
    """`sampled` is the share of the history's records that the pool holds.

    `explained` records of the batch are known patterns, and are not in the pool. They may have
    come on top of the usual records or in their place, so they count as whichever fits.
    """

    def __init__(self, baseline: PastPeriods, items: Items, sampled: float, explained: int) -> None:
        self.explained = explained
        self.slots = baseline.slots
        self.totals = baseline.mix.sum(axis=0)
        self.exposure = np.append(1.0, np.full(len(self.slots) - 1, sampled))
        self.values: list[tuple[int, int]] = []
        counts: list[Floats] = [np.zeros((0, len(self.slots)))]
        for position in np.flatnonzero(~items.ordered).tolist():
            codes = items.codes[items.span(position)][:_MOST_VALUES]
            values = np.minimum(items.of_rows[position], len(codes))
            by_period = baseline.by_period(values, len(codes) + 1)[:-1]
            usual = np.median(by_period / self.exposure, axis=1) >= _LEAST_USUAL
            watched = np.flatnonzero(usual & (codes != RARE) & (codes != 0))
            self.values += [(position, item) for item in watched.tolist()]
            counts.append(by_period[watched])
        self.counts = np.vstack(counts)

    def total(self, period: int) -> Count:
        totals = np.array([self.totals, self.totals])
        totals[1, 0] += self.explained
        (fewest, most), (expected, _) = departures(totals, self.exposure, self.slots, period)
        return Count(max(fewest, -most, 0.0), "volume", int(totals[1, period]), expected)

    def silences(self, period: int) -> list[Count]:
        """Strongest first. They are judged by their share, so a quiet day has none."""
        usual = self.counts.sum(axis=1) / self.totals.sum() * self.totals[period]
        low = np.flatnonzero(self.counts[:, period] < 2 * _SILENT_SHARE * usual)
        scores, expected = departures(self.counts[low], self.totals, self.slots, period)
        found = [
            Count(-score, "silence", int(self.counts[k, period]), mean, *self.values[k])
            for k, score, mean in zip(low, scores, expected, strict=True)
            if self.counts[k, period] < _SILENT_SHARE * mean
        ]
        return sorted(found, reverse=True)
