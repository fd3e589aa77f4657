"""From the searches' overlapping regions to distinct events."""

from dataclasses import dataclass, replace

import numpy as np

from oddsift.patterns.baseline import Baseline
from oddsift.patterns.groups import GroupModel, best_top
from oddsift.patterns.searches import Candidate, Searches
from oddsift.patterns.significance import Null
from oddsift.runtime.compiled import Flags, Ints

_SAME_EVENT_OVERLAP = 0.3
_REFINEMENT_GAIN = 1.05


@dataclass(frozen=True)
class Event:
    found_by: Candidate
    strength: float
    rows: Ints  # of the pool, from history and batch alike


def _score(baseline: Baseline, rows: Ints) -> float:
    return float(baseline.weigh([rows], baseline.batch).scores[0])


def _refined(rows: Ints, model: GroupModel, baseline: Baseline) -> Ints:
    """The rows likeliest under the group's own distribution, if they stand out clearly more."""
    batch, refined = baseline.batch, rows
    for _ in range(2):
        members = refined[batch.in_batch[refined]]
        if not len(members):
            return rows
        refined = best_top(model.log_ratios(members), batch.in_batch, baseline.weights, batch.share)
    return (
        refined if _score(baseline, refined) > _REFINEMENT_GAIN * _score(baseline, rows) else rows
    )


class Selection:
    """Takes the strongest region, sets its rows aside, and asks what is still significant."""

    def __init__(self, searches: Searches, null: Null, model: GroupModel, level: float) -> None:
        self.searches, self.null, self.model, self.level = searches, null, model, level
        self.baseline = searches.baseline
        self.claimed: Flags = np.zeros(len(self.baseline.weights), np.bool_)
        self.events: list[Event] = []

    def _unclaimed(self, candidate: Candidate) -> Event:
        search, region, score = candidate
        rest = region.rows[~self.claimed[region.rows]]
        if len(rest) < len(region.rows):
            left = _score(self.baseline, rest)
            score = min(score, left - region.penalty) if left else -np.inf
        return Event(
            candidate._replace(score=score), self.null.strength(search, score), region.rows
        )

    def _passes(self, event: Event) -> bool:
        return event.strength > -np.inf and self.null.p_value(event.strength).value <= self.level

    def _take(self, event: Event) -> None:
        in_batch = self.baseline.batch.in_batch
        rows = _refined(event.rows, self.model, self.baseline)
        self.claimed[rows] = self.claimed[event.rows] = True
        members = rows[in_batch[rows]]
        for k, earlier in enumerate(self.events):
            others = earlier.rows[in_batch[earlier.rows]]
            shared = len(np.intersect1d(members, others, assume_unique=True))
            if shared >= _SAME_EVENT_OVERLAP * max(len(members), len(others)):
                joined = np.union1d(earlier.rows, rows)
                if _score(self.baseline, joined) > _score(self.baseline, earlier.rows):
                    self.events[k] = replace(earlier, rows=joined)
                return
        self.events.append(replace(event, rows=rows))

    def select(self, candidates: list[Candidate], most: int) -> list[Event]:
        for _ in range(2 * most):
            if len(self.events) == most or not candidates:
                break
            best = max(map(self._unclaimed, candidates), key=lambda event: event.strength)
            if not self._passes(best):
                break
            self._take(best)
            candidates += self.searches.candidates(self.baseline.batch.without(self.claimed))
        return self._disjoint()

    def _disjoint(self) -> list[Event]:
        """A row that two events hold goes to the one with less of the ordinary in it."""
        batch = self.baseline.batch
        expected = self.baseline.weigh([event.rows for event in self.events], batch).expected
        observed = [np.count_nonzero(batch.in_batch[event.rows]) for event in self.events]
        taken, events = np.zeros(len(self.claimed), np.bool_), []
        for k in np.argsort((expected + 0.5) / observed, kind="stable"):
            rows = self.events[k].rows[~taken[self.events[k].rows]]
            if batch.in_batch[rows].any():
                taken[rows] = True
                events.append(replace(self.events[k], rows=rows))
        return sorted(events, key=lambda event: -event.strength)
