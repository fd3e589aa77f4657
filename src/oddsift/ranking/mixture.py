"""The batch as a mixture of normal records and a small share of interesting ones.

If a record's odds of being interesting are o, then its kind is (1 - share) * (1 + o) times as
common in the batch as in the history. So log odds can be fitted without a label, by how well they
tell the two tables apart.
"""

from typing import NamedTuple, Self

import numpy as np

from oddsift.runtime import workers
from oddsift.runtime.compiled import Floats, Ints

FOLDS = 8
USUAL_SHARE = 0.02
_SHARE_DOUBT = 1.5  # the prior's standard deviation of the share's logarithm
_DRIFT_SHARE = 0.3
_NEWTON_STEPS = 20


def folds_of(keys: Ints) -> Ints:
    return (keys >> 48) % FOLDS


class Fit(NamedTuple):
    """For each fold; `slope` and `curvature` are by each row's log odds, folds by rows."""

    log_posterior: Floats
    slope: Floats
    curvature: Floats
    share: Floats


def fit_of(log_odds: Floats, first_new: int, counted: Floats) -> Fit:
    """How well `log_odds` (folds by rows, the history's first) fit the rows marked in `counted`."""
    odds = np.exp(np.clip(log_odds, -25, 25))
    interesting = odds / (1 + odds)
    batch = slice(first_new, None)
    old, new = (counted[:, rows].sum(axis=1, keepdims=True) for rows in (slice(first_new), batch))
    share = ((interesting * counted)[:, batch].sum(axis=1, keepdims=True) + 0.01) / (new + 1)
    batch_odds = (1 + odds) * ((1 - share) * (new + 0.5) / (old + 0.5))
    chance = batch_odds / (1 + batch_odds)
    residual = -chance
    residual[:, batch] += 1
    residual *= counted
    surplus = np.log(share / USUAL_SHARE) / _SHARE_DOUBT
    by_share = -residual.sum(axis=1, keepdims=True) / (1 - share) - surplus / _SHARE_DOUBT / share
    slope = residual * interesting
    slope[:, batch] += by_share / (new + 1) * (interesting * (1 - interesting) * counted)[:, batch]
    logs = -np.log1p(batch_odds)
    logs[:, batch] += np.log(batch_odds[:, batch])
    return Fit(
        (logs * counted).sum(axis=1) - surplus[:, 0] ** 2 / 2,
        slope,
        chance * (1 - chance) * interesting**2 * counted,
        share[:, 0],
    )


def usual_intercept(evidence: Floats) -> float:
    """What to add to normal records' evidence for it to be log odds at the usual share."""
    return float(np.log(USUAL_SHARE / np.exp(np.minimum(evidence, 10)).mean()))


class Mixture(NamedTuple):
    """Each fold of the records has weights that were fitted without it.

    Weights fitted to all would favour the batch's strangest records, and raise false discoveries.
    """

    weights: Floats  # kinds of evidence by folds
    intercepts: Floats
    shares: Floats

    @classmethod
    def fixed(cls, weights: Floats, normal_evidence: Floats) -> Self:
        intercepts = np.full(FOLDS, usual_intercept(weights @ normal_evidence))
        by_fold = np.repeat(weights[:, None], FOLDS, axis=1)
        return cls(by_fold, intercepts, np.full(FOLDS, USUAL_SHARE))

    @classmethod
    def fit(
        cls, evidence: Floats, first_new: int, folds: Ints, prior: Floats, doubt: Floats
    ) -> Self:
        def without(fold: int) -> tuple[Floats, float]:
            kept = folds != fold
            old = int(kept[:first_new].sum())
            return likeliest(evidence.compress(kept, axis=1), old, prior, doubt)

        weights, shares = zip(*workers.each(without, range(FOLDS)), strict=True)
        by_fold = np.transpose(weights)
        return cls(by_fold[:-1], by_fold[-1], np.array(shares))

    def unless_drifted(self, fallback: Self) -> Self:
        """Give way to `fallback` as the share nears a majority.

        When much of a batch differs from the history, as a rainy day's flights do, what tells the
        two apart is drift, and would bury the few records that are strange.
        """
        trust = 1 / (1 + (self.shares / _DRIFT_SHARE) ** 4)
        return self._replace(
            weights=trust * self.weights + (1 - trust) * fallback.weights,
            intercepts=trust * self.intercepts + (1 - trust) * fallback.intercepts,
        )

    def log_odds(self, evidence: Floats, folds: Ints) -> Floats:
        total: Floats = self.intercepts.take(folds)
        for weights, row in zip(self.weights, evidence, strict=True):
            total += weights.take(folds) * row
        return total


def likeliest(
    evidence: Floats, first_new: int, prior: Floats, doubt: Floats
) -> tuple[Floats, float]:
    """Weights for `evidence` (kinds by rows) and an intercept, under normal priors; and the share.

    No weight falls below a tenth of its prior. Where the batch says little, they stay at `prior`.
    """
    design = np.vstack([evidence, np.ones(evidence.shape[1])])
    counted = np.ones((1, design.shape[1]))
    centre = np.append(prior, usual_intercept(prior @ evidence[:, :first_new]))
    precision, least = np.append(doubt**-2.0, 0), np.append(prior / 10, -np.inf)

    def judged(weights: Floats) -> tuple[float, Fit]:
        fit = fit_of((weights @ design)[None], first_new, counted)
        return float(fit.log_posterior[0] - precision @ (weights - centre) ** 2 / 2), fit

    weights, (value, fit) = centre, judged(centre)
    for _ in range(_NEWTON_STEPS):
        slope = design @ fit.slope[0] - precision * (weights - centre)
        curvature = (design * fit.curvature) @ design.T + np.diag(precision)
        curvature[-1, -1] += _SHARE_DOUBT**-2
        free = (weights > least) | (slope > 0)
        step = np.zeros(len(weights))
        step[free] = np.linalg.solve(curvature[np.ix_(free, free)], slope[free])
        if slope @ step < 0.02:
            break
        for length in (1, 0.4, 0.1, 0.02):
            trial = np.maximum(weights + length * step, least)
            trial_value, trial_fit = judged(trial)
            if trial_value > value:
                weights, value, fit = trial, trial_value, trial_fit
                break
        else:
            break
    return weights, float(fit.share[0])
