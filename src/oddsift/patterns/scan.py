"""The default scan: every search under one p-value, and each finding described."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from oddsift.patterns import wording
from oddsift.patterns.comparison import Comparison
from oddsift.patterns.describe import Describer
from oddsift.patterns.drift import PastPeriods
from oddsift.patterns.evidence import with_evidence
from oddsift.patterns.groups import GroupModel
from oddsift.patterns.pattern import Pattern
from oddsift.patterns.searches import NO_SCORE, Searches
from oddsift.patterns.selection import Event, Selection
from oddsift.patterns.significance import Null, PValue, draw_null
from oddsift.patterns.volume import Volumes
from oddsift.runtime.compiled import Floats, Ints

_LEAST_REPLICATES = 199
_REPLICATES_PER_ALERT = 10
_MOST_REPLICATES = 9_999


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


def tested(
    comparison: Comparison, demands: Demands, observed: Floats, best: Callable[[int], Floats]
) -> Null:
    """The null distribution of `best(number of a replicate)`."""
    enough = np.clip(_REPLICATES_PER_ALERT / demands.level - 1, _LEAST_REPLICATES, _MOST_REPLICATES)
    most = demands.replicates or int(enough)
    most = min(most, comparison.baseline.replicates or most)
    level = None if demands.replicates else demands.level
    return draw_null(observed, best, most, level, comparison.baseline.drifts)


def group_pattern(
    comparison: Comparison,
    describer: Describer,
    members: Ints,
    columns: tuple[int, ...],
    expected: float,
    score: float,
    p_value: PValue,
    search: str,
) -> Pattern:
    rows = comparison.in_input(members)
    return Pattern(
        rows=tuple(rows.tolist()),
        observed=len(rows),
        expected=float(expected),
        score=float(score),
        p_value=p_value.value,
        p_value_is_bound=p_value.is_bound,
        search=search,
        **describer.describe(members, columns)._asdict(),
    )


class _Scan:
    def __init__(self, comparison: Comparison, demands: Demands) -> None:
        self.comparison, self.demands = comparison, demands
        self.pool, self.baseline = comparison.pool, comparison.baseline
        self.searches = Searches(self.pool, self.baseline, demands.seed)
        self.volumes = None
        if isinstance(self.baseline, PastPeriods):
            normal = self.pool.normal
            explained = sum(len(recurrence.rows) for recurrence in comparison.known)
            sampled = len(normal.reference) / normal.history_rows
            self.volumes = Volumes(self.baseline, self.pool.items, sampled, explained)
        self.candidates = self.searches.candidates(self.baseline.batch)
        observed = np.append(self.searches.best_scores(self.candidates), self._volume_scores(0))
        self.null = tested(comparison, demands, observed, self._replicate)

    def _volume_scores(self, period: int) -> list[float]:
        if not self.volumes:
            return []
        silences = self.volumes.silences(period)
        return [self.volumes.total(period).score, silences[0].score if silences else NO_SCORE]

    def _replicate(self, number: int) -> Floats:
        split = self.baseline.replicate(number)
        scores = self.searches.best_scores(self.searches.candidates(split))
        return np.append(scores, self._volume_scores(split.period))

    def _group_patterns(self, events: list[Event]) -> list[tuple[float, Pattern]]:
        describer, batch = Describer(self.pool), self.baseline.batch
        expected = self.baseline.weigh([event.rows for event in events], batch).expected
        return [
            (
                event.strength,
                group_pattern(
                    self.comparison,
                    describer,
                    event.rows[batch.in_batch[event.rows]],
                    event.found_by.region.columns,
                    mean,
                    event.found_by.score,
                    self.null.p_value(event.strength),
                    self.searches.names[event.found_by.search].removeprefix("steady "),
                ),
            )
            for event, mean in zip(events, expected, strict=True)
        ]

    def _volume_patterns(self, groups: list[Pattern]) -> list[tuple[float, Pattern]]:
        if not self.volumes:
            return []
        found, total = [], self.volumes.total(0)
        for shortfall in [total, *self.volumes.silences(0)]:
            score, observed, expected, position, item = shortfall
            strength = self.null.strength(len(self.searches.names) + (position >= 0), score)
            p_value = self.null.p_value(strength)
            if position < 0:
                kind, columns, change = "volume", (), observed / expected - 1
                rule = f"{abs(change):.0%} {'more' if change > 0 else 'fewer'} records than usual"
                rule = rule if observed else "no records at all"
            else:
                kind, columns = "silence", (wording.column_name(self.pool, position),)
                value = f"{columns[0]} = {wording.value_name(self.pool, position, item)}"
                rule = f"{value} has {'almost ' * (observed > 0)}stopped"
            # Records that a group took from one value to another are not a second event.
            moved = sum(
                group.observed - group.expected
                for group in groups
                if set(columns) & set(group.columns) or (kind == "volume" and observed > expected)
            )
            if p_value.value <= self.demands.level and moved < abs(observed - expected) / 2:
                counts = (observed, float(expected), float(score))
                found.append((strength, Pattern((), columns, rule, *counts, *p_value, kind, kind)))
        return found

    def outcome(self) -> Outcome:
        p_value = self.null.p_value(self.null.observed)
        events, found = [], []
        if p_value.value <= self.demands.level:
            selection = Selection(
                self.searches, self.null, GroupModel(self.pool), self.demands.level
            )
            events = selection.select(list(self.candidates), self.demands.groups)
            found = self._group_patterns(events)
            found += self._volume_patterns([pattern for _, pattern in found])
        found.sort(key=lambda pair: -pair[0])
        patterns = tuple(pattern for _, pattern in found[: self.demands.groups])
        rescore = partial(with_evidence, self.comparison, events, self.candidates, self.null)
        return Outcome(p_value, patterns, self.null.drawn, rescore)


def scan(comparison: Comparison, demands: Demands) -> Outcome:
    return _Scan(comparison, demands).outcome()
