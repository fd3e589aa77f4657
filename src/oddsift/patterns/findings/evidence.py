"""Add the groups' evidence to each record's odds of being interesting.

The interesting process is a mixture: whatever the batch detector learned, and each group's own
distribution. So the posterior odds of the parts add up. A group that fell short of significance
counts too, as far as it is likely to be real.
"""

import numpy as np

from oddsift.patterns.baselines.comparison import Comparison
from oddsift.patterns.baselines.significance import Null
from oddsift.patterns.findings.selection import Event
from oddsift.patterns.groups import GroupModel
from oddsift.patterns.searches.together import Candidate
from oddsift.runtime.compiled import Floats

_RUNNERS_UP = 3
_EVEN_ODDS_P = 0.05


def _group_odds(comparison: Comparison, event: Event) -> Floats:
    """For the pool's batch rows: the log odds of belonging to the event, if it is real."""
    pool, baseline = comparison.pool, comparison.baseline
    members = event.rows[event.rows >= pool.history_rows]
    (expected,) = baseline.expected([event.rows])
    extra = max(len(members) - expected, 1.0)
    odds = GroupModel(event.found_by.pool).log_ratios(members)[pool.history_rows :]
    odds += np.log(extra / len(baseline.batch.rows))
    # The counts say how pure the group is; its distribution says who in it is most typical.
    purity = np.log(extra / (expected + 0.5))
    inside = members - pool.history_rows
    odds = np.minimum(odds, 0) + np.log1p(np.maximum(odds, 0))
    odds[inside] = (odds[inside] + purity) / 2 + 1
    return odds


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
        scores[rows] = np.logaddexp(scores[rows], _group_odds(comparison, event) + belief)
    for recurrence in comparison.known:  # explained records go last, in their own order
        known = list(recurrence.rows)
        scores[known] += log_odds.min() - log_odds.max() - 1
    return scores
