"""Add the groups' evidence to each record's odds of being interesting.

The interesting process is a mixture: whatever the batch detector learned, and each group's own
distribution. So the posterior odds of the parts add up. A group that fell short of significance
counts too, as far as it is likely to be real. Last, all the records that now seem interesting are
taken as one more group, which brings in those that are like several of them.
"""

import numpy as np

from oddsift.patterns.baselines.comparison import Comparison
from oddsift.patterns.baselines.significance import Null
from oddsift.patterns.findings.selection import Event
from oddsift.patterns.groups import GroupModel
from oddsift.patterns.pool import Pool
from oddsift.patterns.regions import LEAST_ROWS
from oddsift.patterns.searches.together import Candidate
from oddsift.runtime.compiled import Floats, Ints

_RUNNERS_UP = 3
_EVEN_ODDS_P = 0.05
_EVENT_LEAD = 1.0  # in nats: up for a group that was tested, and down for the last, which was not


def _odds(pool: Pool, members: Ints, extra: float) -> Floats:
    """For the pool's batch rows: the log odds of being one of `extra` records like `members`.

    The columns are taken as independent, which overstates high odds, so those are tempered.
    """
    odds = GroupModel(pool).log_ratios(members)[pool.history_rows :]
    odds += np.log(extra / len(odds))
    tempered: Floats = np.minimum(odds, 0) + np.log1p(np.maximum(odds, 0))
    return tempered


def _event_odds(comparison: Comparison, event: Event) -> Floats:
    """The log odds of belonging to the event, if it is real."""
    members = comparison.baseline.batch.among(event.rows)
    (expected,) = comparison.baseline.expected([event.rows])
    extra = max(len(members) - expected, 1.0)
    odds = _odds(event.found_by.pool, members, extra)
    # The counts say how pure the group is; its distribution says who in it is most typical.
    inside = members - comparison.pool.history_rows
    odds[inside] = (odds[inside] + np.log(extra / (expected + 0.5))) / 2
    return odds + _EVENT_LEAD


def with_evidence(
    comparison: Comparison,
    events: list[Event],
    candidates: list[Candidate],
    null: Null,
    log_odds: Floats,
) -> Floats:
    scores, rows = log_odds.copy(), comparison.batch_rows
    others = [Event(c, null.strength(c.search, c.score), c.region.rows) for c in candidates]
    others.sort(key=lambda event: -event.strength)
    for event in events or others[:_RUNNERS_UP]:
        belief = -np.log1p(null.p_value(event.strength).value / _EVEN_ODDS_P)
        scores[rows] = np.logaddexp(scores[rows], _event_odds(comparison, event) + belief)
    if len(likely := comparison.baseline.batch.rows[scores[rows] > 0]) >= LEAST_ROWS:
        odds = _odds(comparison.pool, likely, len(likely))
        scores[rows] = np.logaddexp(scores[rows], odds - _EVENT_LEAD)
    for recurrence in comparison.known:  # explained records go last, in their own order
        known = list(recurrence.rows)
        scores[known] += log_odds.min() - log_odds.max() - 1
    return scores
