"""From the searches' overlapping regions to distinct events."""

from dataclasses import dataclass, replace

import numpy as np

from oddsift.patterns.baselines.baseline import Baseline
from oddsift.patterns.baselines.significance import Null
from oddsift.patterns.groups import GroupModel, best_top
from oddsift.patterns.searches.together import Candidate, Searches
from oddsift.runtime.compiled import Flags, Ints

_SAME_EVENT_OVERLAP = 0.3
_REFINEMENT_GAIN = 1.05
# A group's distribution is fitted to few records and takes its columns to be independent, so its
# odds run high. A likely member needs some nats to spare, and a share of a typical member's.
_DOUBT, _TYPICAL = 0.5, 0.35
_MOST_LOST = 20.0
_ACCOUNTED, _CORE_SHARE = 0.85, 0.6
_TRIED_VALUES = 3


@dataclass(frozen=True)
class Event:
    found_by: Candidate
    strength: float
    rows: Ints  # of the pool, from history and batch alike


def _score(baseline: Baseline, rows: Ints) -> float:
    return float(baseline.scores([rows], baseline.batch)[0])


def _refined(event: Event, baseline: Baseline, loose: bool) -> Ints:
    """With the rows likeliest under the group's own distribution, if they stand out more.

    The rows that stand out most are only the purest part of a `loose` group. So that becomes
    the rows that more likely than not belong to it, if they keep most of its score.
    """
    model, batch, rows = GroupModel(event.found_by.pool), baseline.batch, event.rows
    for _ in range(2):
        if not len(members := batch.among(rows)):
            return event.rows
        log_ratios = model.log_ratios(members)
        rows = best_top(log_ratios, batch)
    score = _score(baseline, event.rows)
    if loose:
        extra = max(len(batch.among(rows)) - baseline.expected([rows])[0], 1)
        even, typical = np.log(len(batch.rows) / extra), np.median(log_ratios[members])
        likely = np.flatnonzero(log_ratios > max(even + _DOUBT, _TYPICAL * typical))
        if _score(baseline, likely) > max(score / 2, score - _MOST_LOST):
            return likely
    else:
        rows = np.union1d(rows, event.rows)
    return rows if _score(baseline, rows) > _REFINEMENT_GAIN * score else event.rows


class Selection:
    """Takes the strongest region, sets its rows aside, and asks what is still significant."""

    def __init__(self, searches: Searches, null: Null, level: float) -> None:
        self.searches, self.null, self.level = searches, null, level
        self.baseline = searches.baseline
        self.claimed: Flags = np.zeros(len(self.baseline.weights), np.bool_)
        self.events: list[Event] = []

    def _rejudged(self, candidate: Candidate, rows: Ints, claimed: Flags) -> Event:
        """The event of the unclaimed ones of `rows`, no stronger than they alone make it."""
        search, region, score, _ = candidate
        if claimed[rows].any():
            rows = rows[~claimed[rows]]
            left = _score(self.baseline, rows)
            score = min(score, left - region.penalty) if left else -np.inf
        return Event(candidate._replace(score=score), self.null.strength(search, score), rows)

    def _passes(self, event: Event) -> bool:
        return event.strength > -np.inf and self.null.p_value(event.strength).value <= self.level

    def _search(self, event: Event) -> str:
        return self.searches.names[event.found_by.search]

    def _is_loose(self, event: Event) -> bool:
        """Whether its records need share no value, and so may be several events or strays."""
        return self._search(event) == "calibrated"

    def _members(self, event: Event) -> Ints:
        return self.baseline.batch.among(event.rows)

    def _core(self, event: Event, passing: list[Event]) -> Ints:
        """Its region, or the near copies that are most of it: a rule takes in strays by luck.

        If the rest is significant too, it is joined to them in a later turn.
        """
        members = self._members(event)
        copies = (other for other in passing if self._search(other) == "constrained")
        cores = [other for other in copies if np.isin(members, other.rows).mean() >= _CORE_SHARE]
        return max(cores, key=lambda core: core.strength, default=event).found_by.region.rows

    def _next(self, passing: list[Event]) -> Event:
        """The strongest, unless it is a loose group that tight ones account for."""
        best = max(passing, key=lambda event: event.strength)
        if not self._is_loose(best):
            return best
        members = self._members(best)
        tight = [event for event in passing if not self._is_loose(event)]
        parts = [e for e in tight if np.isin(self._members(e), members).mean() >= _ACCOUNTED]
        covered = np.isin(members, np.concatenate([members[:0], *map(self._members, parts)]))
        return max(parts, key=lambda e: e.strength) if covered.mean() >= _ACCOUNTED else best

    def _take(self, event: Event) -> None:
        rows = _refined(event, self.baseline, loose=self._is_loose(event))
        self.claimed[rows] = self.claimed[event.rows] = True
        members = self.baseline.batch.among(rows)
        for k, earlier in enumerate(self.events):
            others = self._members(earlier)
            shared = len(np.intersect1d(members, others, assume_unique=True))
            if shared >= _SAME_EVENT_OVERLAP * max(len(members), len(others)):
                joined = np.union1d(earlier.rows, rows)
                if _score(self.baseline, joined) > _score(self.baseline, earlier.rows):
                    self.events[k] = replace(earlier, rows=joined)
                return
        self.events.append(replace(event, rows=rows))

    def select(self, candidates: list[Candidate], most: int) -> list[Event]:
        for _ in range(2 * most):
            events = [self._rejudged(c, c.region.rows, self.claimed) for c in candidates]
            passing = list(filter(self._passes, events))
            if len(self.events) == most or not passing:
                break
            best = self._next(passing)
            self._take(replace(best, rows=self._core(best, passing)))
            candidates = [event.found_by for event in passing]
            candidates += self.searches.candidates(self.baseline.batch.without(self.claimed))
        self.events = [part for event in self.events for part in self._parts(event)]
        return self._disjoint()[:most]

    def _parts(self, event: Event) -> list[Event]:
        """A set of values can join two events. Part them if neither is like the other."""
        pool = event.found_by.pool
        items, members = pool.items, self._members(event)
        in_rule = np.isin(items.columns, event.found_by.region.columns) & ~items.ordered
        for position in np.flatnonzero(in_rule).tolist():
            counts = items.counts(position, members)
            common = np.argsort(-counts, kind="stable")[:_TRIED_VALUES]
            for item in common[(counts[common] > 0) & (counts[common] < len(members))]:
                has = items.of_rows[position] == item
                halves = [self._rejudged(event.found_by, event.rows, out) for out in (has, ~has)]
                groups = map(self._members, halves)
                if all(map(self._passes, halves)) and GroupModel(pool).are_unlike(*groups):
                    return [part for half in halves for part in self._parts(half)]
        return [event]

    def _disjoint(self) -> list[Event]:
        """A row that two events hold goes to the one with less of the ordinary in it."""
        expected = self.baseline.expected([event.rows for event in self.events])
        observed = [len(self._members(event)) for event in self.events]
        taken, events = np.zeros(len(self.claimed), np.bool_), []
        for k in np.argsort((expected + 0.5) / observed, kind="stable"):
            event = self._rejudged(self.events[k].found_by, self.events[k].rows, taken)
            if self._passes(event):
                events.append(event)
                taken[event.rows] = True
        return sorted(events, key=lambda event: -event.strength)
