"""The default scan: every search under one p-value, and each finding described."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from oddsift.patterns.baselines.comparison import Comparison
from oddsift.patterns.baselines.drift import PastPeriods
from oddsift.patterns.baselines.significance import Design, Null, PValue, draw_null
from oddsift.patterns.findings.describe import Describer
from oddsift.patterns.findings.evidence import with_evidence
from oddsift.patterns.findings.selection import Event, Selection
from oddsift.patterns.pattern import Pattern
from oddsift.patterns.regions import LEAST_ROWS
from oddsift.patterns.searches.together import NO_SCORE, Searches
from oddsift.patterns.searches.volume import Volumes, is_echo
from oddsift.runtime import workers
from oddsift.runtime.compiled import Floats

_LEAST_REPLICATES = 199
_REPLICATES_PER_ALERT = 10
_MOST_REPLICATES = 9_999
_BLANKET_SHARE, _MOST_RESCANS = 0.8, 2


@dataclass(frozen=True)
class Demands:
    level: float
    groups: int
    replicates: int | None  # None to stop as soon as the answer is clear
    seed: int


class Outcome(NamedTuple):
    p_value: PValue
    patterns: tuple[Pattern, ...]
    replicates: int
    rescore: Callable[[Floats], Floats]  # from the batch detector's scores to the final ones


def null_distribution(
    comparison: Comparison,
    demands: Demands,
    names: list[str],
    observed: Floats,
    best: Callable[[int], Floats],
) -> Null:
    """The null distribution of `best(number of a replicate)`, a score for each of `names`."""
    enough = np.clip(_REPLICATES_PER_ALERT / demands.level - 1, _LEAST_REPLICATES, _MOST_REPLICATES)
    most = demands.replicates or int(enough)
    most = min(most, comparison.baseline.replicates or most)
    level = None if demands.replicates else demands.level
    return draw_null(observed, best, most, level, Design(names, comparison.past_periods > 0))


class _Scan:
    def __init__(self, comparison: Comparison, demands: Demands) -> None:
        self.comparison, self.demands = comparison, demands
        self.pool, self.baseline = comparison.pool, comparison.baseline
        self.searches = Searches(self.pool, self.baseline, demands.seed)
        self.volumes = None
        if isinstance(self.baseline, PastPeriods):
            explained = sum(len(recurrence.rows) for recurrence in comparison.known)
            self.volumes = Volumes(self.baseline, self.pool, explained)
        self.candidates = self.searches.candidates(self.baseline.batch)
        observed = np.append(self.searches.best_scores(self.candidates), self._volume_scores(0))
        self.names = self.searches.names + (["volume", "silence"] if self.volumes else [])
        self.null = null_distribution(comparison, demands, self.names, observed, self._replicate)

    def _volume_scores(self, period: int) -> list[float]:
        if not self.volumes:
            return []
        total, silences = self.volumes.counts_of(period)
        return [total.score, silences[0].score if silences else NO_SCORE]

    def _replicate(self, number: int) -> Floats:
        split = self.baseline.replicate(number)
        scores = self.searches.best_scores(self.searches.candidates(split))
        return np.append(scores, self._volume_scores(split.period))

    def _group_patterns(self, events: list[Event]) -> list[tuple[float, Pattern]]:
        pools = {id(event.found_by.pool): event.found_by.pool for event in events}
        describers = {key: Describer(self.comparison, pool) for key, pool in pools.items()}

        def described(event: Event) -> tuple[float, Pattern]:
            search, region, score, pool = event.found_by
            region, p_value = region._replace(rows=event.rows), self.null.p_value(event.strength)
            pattern = describers[id(pool)].pattern(region, score, p_value, self.names[search])
            return event.strength, pattern

        return workers.each(described, events)

    def _volume_patterns(self, others: list[Pattern]) -> list[tuple[float, Pattern]]:
        found = []
        for count in self.volumes.findings() if self.volumes else []:
            strength = self.null.strength(self.names.index(count.kind), count.score)
            p_value = self.null.p_value(strength)
            pattern = count.pattern(self.pool, p_value)
            if p_value.value <= self.demands.level and not is_echo(pattern, others):
                others.append(pattern)
                found.append((strength, pattern))
        return found

    def outcome(self) -> Outcome:
        p_value = self.null.p_value(self.null.observed)
        events, found = [], []
        if p_value.value <= self.demands.level:
            selection = Selection(self.searches, self.null, self.demands.level)
            events = selection.select(list(self.candidates), self.demands.groups)
            found = self._group_patterns(events)
            found += self._volume_patterns([pattern for _, pattern in found])
        found.sort(key=lambda pair: -pair[0])
        patterns = tuple(pattern for _, pattern in found[: self.demands.groups])
        rescore = partial(with_evidence, self.comparison, events, self.candidates, self.null)
        return Outcome(p_value, patterns, self.null.drawn, rescore)


def scan(comparison: Comparison, demands: Demands) -> Outcome:
    """A change that covers the batch, such as a new year or a new code, must not hide the rest.

    So its columns are set aside, and not its records, and the other columns are scanned again.
    """
    first = later = _Scan(comparison, demands).outcome()
    pool, blanket = comparison.pool, _blanket(first, comparison)
    for _ in range(_MOST_RESCANS):
        if not (covering := _blanket(later, comparison)):
            break
        names = [pool.records.schema.columns[column].name for column in pool.columns]
        if not (kept := ~np.isin(names, covering.columns)).any():
            return first
        pool = pool.only(kept)
        later = _Scan(replace(comparison, pool=pool), demands).outcome()
    if not blanket or not later.patterns or _blanket(later, comparison):
        return first
    rest = _without(blanket, later.patterns)
    if rest.observed < LEAST_ROWS:  # the later patterns are the same change, in pieces
        return first
    patterns = (rest, *later.patterns)[: demands.groups]
    return later._replace(p_value=first.p_value, patterns=patterns)


def _without(pattern: Pattern, others: tuple[Pattern, ...]) -> Pattern:
    taken = {row for other in others for row in other.rows}
    rows = tuple(row for row in pattern.rows if row not in taken)
    left = len(rows) / pattern.observed
    precision, expected = pattern.precision * left, pattern.expected * left
    return replace(pattern, rows=rows, observed=len(rows), precision=precision, expected=expected)


def _blanket(outcome: Outcome, comparison: Comparison) -> Pattern | None:
    least = max(_BLANKET_SHARE * len(comparison.batch_rows), 1)
    return next((pattern for pattern in outcome.patterns if len(pattern.rows) >= least), None)
