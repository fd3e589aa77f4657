"""P-values that allow for the whole search: run it again on batches known to be ordinary.

Each search has a scale of its own, so its best score becomes a strength: how far it lies above
that search's usual best. A batch's statistic is its greatest strength.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from oddsift.runtime import progress, workers
from oddsift.runtime.compiled import Floats

_ROUND = 20
LEAST_FOR_TAIL = 8
_LEAST_TAIL = 0.8  # strengths are in units of a search's scale, so their tail is about 1
_CLEAR_AFTER = 40
_SMALLEST_P = 1e-12
# The best of many log-likelihood ratios has a Gumbel tail of about this scale.
_USUAL_SCALE = 1.1
_USUAL_SCALE_WEIGHT = 20
_LEAD = 1.5  # for the searches that cover most kinds of pattern, which so get most of the level
_OUTBREAK_GAP = 5.0
_MOST_OUTBREAKS = 0.3
_DRIFT_KNEE = 8.0
_NO_EVIDENCE = 0.2  # shrinks scores below 0, which differ in their penalties more than in evidence


class PValue(NamedTuple):
    value: float
    is_bound: bool


def _shuffle_scale(scores: Floats) -> tuple[Floats, Floats]:
    centre, upper = np.sort(scores, axis=0)[[len(scores) // 2, len(scores) * 4 // 5]]
    measured = (upper - centre) / 1.13  # as these two quantiles lie in a Gumbel distribution
    trust = len(scores) / (len(scores) + _USUAL_SCALE_WEIGHT)
    blended = measured * trust + _USUAL_SCALE * (1 - trust)
    return centre, np.maximum(np.maximum(blended, measured / 1.5), 0.8 * _USUAL_SCALE)


def _drift_scale(scores: Floats) -> tuple[Floats, Floats]:
    """From the top quarter, since that is where a search that follows the weather shows it."""
    top = np.sort(scores, axis=0)[-max(len(scores) // 4, 3) - 1 :]
    return top[0], np.maximum((top - top[0]).sum(axis=0) / max(len(top) - 1, 1), _USUAL_SCALE)


def _outbreak_floor(scores: Floats) -> float:
    """The least score of the periods that stand apart from all the rest; infinity if none do."""
    ordered = np.sort(scores)
    for kept in range(math.ceil(len(scores) * (1 - _MOST_OUTBREAKS)), len(scores)):
        if ordered[kept] - ordered[kept - 1] > _OUTBREAK_GAP * _drift_scale(ordered[:kept])[1]:
            return float(ordered[kept])
    return np.inf


class Design(NamedTuple):
    """The searches by name, and whether the ordinary batches are past periods."""

    searches: list[str]
    drift: bool


class Null:
    """The best scores of ordinary batches (rows) in each search (columns), beside the real batch's.

    Past periods' scores have a long tail, so they are compared on a logarithmic scale, and periods
    that were outbreaks themselves are left out.
    """

    def __init__(self, observed: Floats, replicates: Floats, design: Design) -> None:
        self.drift, self.drawn, names = design.drift, len(replicates), np.array(design.searches)
        observed, replicates = self._warped(observed), self._warped(replicates)
        if self.drift:
            # Every lasting change, such as a new timetable, makes records that are rare in the
            # pool. So a period that stands apart only in the calibrated search is ordinary drift.
            telling = replicates[:, names != "calibrated"]
            ordinary = (telling < [_outbreak_floor(scores) for scores in telling.T]).all(axis=1)
            replicates = replicates[ordinary] if ordinary.mean() >= 0.5 else replicates
        self.leads = _LEAD * np.isin(names, ["rule"] if self.drift else ["rule", "calibrated"])
        scale = _drift_scale if self.drift else _shuffle_scale
        self.centres, self.scales = scale(replicates)
        # Every batch is measured on the scale of all the others, which keeps the test exact.
        scores, strengths = np.vstack([observed, replicates]), []
        for batch in range(len(scores)):
            centres, scales = scale(np.delete(scores, batch, axis=0))
            strengths.append(float(((scores[batch] - centres) / scales + self.leads).max()))
        self.observed, self.strengths = strengths[0], np.sort(strengths[1:])

    def _warped(self, scores: Floats) -> Floats:
        if not self.drift:
            return scores
        shrunk = np.maximum(scores, scores * _NO_EVIDENCE)
        warped: Floats = _DRIFT_KNEE * np.arcsinh(shrunk / _DRIFT_KNEE)
        return warped

    def strength(self, search: int, score: float) -> float:
        above = self._warped(np.array(score)) - self.centres[search]
        return float(above / self.scales[search] + self.leads[search])

    def as_strong(self, strength: float) -> int:
        return int((self.strengths >= strength - 1e-9).sum())

    def p_value(self, strength: float) -> PValue:
        """By rank among the replicates; beyond them all, by the fitted tail if it fits them."""
        count, as_strong = len(self.strengths), self.as_strong(strength)
        by_rank = (as_strong + 1) / (count + 1)
        if as_strong:
            return PValue(by_rank, is_bound=False)
        fitted = self._tail(strength)
        if fitted is None:
            return PValue(by_rank, is_bound=True)
        return PValue(min(by_rank, max(fitted, _SMALLEST_P)), is_bound=fitted < _SMALLEST_P)

    def _tail(self, strength: float) -> float | None:
        """An exponential tail over the upper half, allowing for the doubt in its scale.

        That is a Lomax tail, which is heavier the fewer replicates there are. It is refused if the
        largest excess is too large beside the others for an exponential (Fisher's g test).
        """
        if len(self.strengths) < LEAST_FOR_TAIL:
            return None
        base = (len(self.strengths) - 1) // 2
        excesses = self.strengths[base + 1 :] - self.strengths[base]
        count, total = len(excesses), max(float(excesses.sum()), _LEAST_TAIL * len(excesses))
        if count * (1 - excesses[-1] / total) ** (count - 1) < 0.001:
            return None
        beyond = strength - self.strengths[base]
        return float((count + 1) / (len(self.strengths) + 1) * (1 + beyond / total) ** -count)


def draw_null(
    observed: Floats,
    best_scores: Callable[[int], Floats],
    most: int,
    level: float | None,
    design: Design,
) -> Null:
    """Draw replicates 0, 1, ... up to `most`, until it is clear whether the batch passes `level`.

    With no `level`, all are drawn. Rounds are of one size at any thread count.
    """
    scores: list[Floats] = []
    with progress.task("Testing against ordinary batches", most) as advance:
        for span in workers.spans(most, _ROUND):
            for found in workers.spread(best_scores, range(*span)):
                scores.append(found)
                advance(1)
            null = Null(observed, np.array(scores), design)
            if level is not None and _is_clear(null, most, level):
                break
    return null


def _is_clear(null: Null, most: int, level: float) -> bool:
    as_strong = null.as_strong(null.observed)
    usual = level * null.drawn
    if level < 1 and as_strong >= min(level * (most + 1), usual + 2 * math.sqrt(usual) + 1):
        return True
    return null.drawn >= _CLEAR_AFTER and null.p_value(null.observed).value <= min(level, 0.05) / 10
