"""The batch as a mixture of normal records and a small share of interesting ones.

If a record's odds of being interesting are o, then its kind is (1 - share) * (1 + o) times as
common in the batch as in the history. So log odds can be fitted without a label, by how well they
tell the two tables apart.
"""

from typing import NamedTuple, Self

import numpy as np

from oddsift.runtime.compiled import Flags, Floats

USUAL_SHARE = 0.02
_SHARE_DOUBT = 1.5  # the prior's standard deviation of the share's logarithm
_DRIFT_SHARE = 0.3
_NEWTON_STEPS = 10
_LONGEST_STEP = 1.0  # in log odds, as a root mean square over the rows that matter
# The likelihood is flatter than a Newton step assumes, so a full step falls short of leaving a
# record out. With this much more, the p-values of clean batches are uniform.
_OVERSTEP = 1.25


def chances_of(log_odds: Floats) -> Floats:
    chances: Floats = (1 + np.tanh(log_odds / 2)) / 2
    return chances


def _odds_of(log_odds: Floats) -> Floats:
    odds: Floats = np.exp(np.clip(log_odds, -25, 25))
    return odds


class Likelihood(NamedTuple):
    """How well log odds tell the tables apart. The last axis is the rows, the history's first."""

    slope: Floats  # this and the next are by each row's log odds
    curvature: Floats
    batch_odds: Floats  # that each row is the batch's
    plain_odds: Floats  # that a row which is surely normal is the batch's
    share: Floats

    @classmethod
    def of(cls, log_odds: Floats, first_new: int, counted: Floats) -> Self:
        """Only the rows with a 1 in `counted` have a say."""

        def total(values: Floats) -> Floats:
            summed: Floats = values.sum(axis=-1, keepdims=True)
            return summed

        old, new = total(counted[..., :first_new]), total(counted[..., first_new:])
        odds = _odds_of(log_odds)
        interesting = counted * odds / (1 + odds)
        in_batch = interesting[..., first_new:]
        share = (total(in_batch) + 0.01) / (new + 1)
        plain_odds = (1 - share) * (new + 0.5) / (old + 0.5)
        batch_odds = (1 + odds) * plain_odds
        in_history = counted / (1 + batch_odds)
        residual = in_history - counted
        curvature = -residual * in_history * interesting**2
        residual[..., first_new:] = in_history[..., first_new:]
        by_share = total(residual) / (1 - share) + _surplus(share) / _SHARE_DOUBT / share
        residual[..., first_new:] -= by_share / (new + 1) * (1 - in_batch)
        return cls(residual * interesting, curvature, batch_odds, plain_odds, share)

    def log_posterior(self, first_new: int) -> float:
        """Where every row is counted."""
        fit = np.log(self.batch_odds[first_new:]).sum() - np.log(1 + self.batch_odds).sum()
        return float(fit - _surplus(self.share)[0] ** 2 / 2)


def _surplus(share: Floats) -> Floats:
    """How far `share` lies above the usual one, in the prior's standard deviations."""
    deviations: Floats = np.log(share / USUAL_SHARE) / _SHARE_DOUBT
    return deviations


def usual_intercept(evidence: Floats) -> float:
    """What to add to normal records' evidence for it to be log odds at the usual share."""
    return float(np.log(USUAL_SHARE / np.exp(np.minimum(evidence, 10)).mean()))


class Prior(NamedTuple):
    """By kind of evidence: its weight where the batch says nothing, and how far that may move."""

    weights: Floats
    doubts: Floats  # standard deviations
    least: Floats


class Mixture(NamedTuple):
    """A weight for each kind of evidence, and last an intercept.

    Weights fitted to a record would favour it, and raise false discoveries. So each record is
    weighed as if it had been left out: one Newton step takes back its own pull on the weights.
    """

    weights: Floats
    covariance: Floats
    plain_odds: float
    share: float

    @classmethod
    def fixed(cls, weights: Floats, normal_evidence: Floats) -> Self:
        weights = np.append(weights, usual_intercept(weights @ normal_evidence))
        return cls(weights, np.zeros((len(weights), len(weights))), 1.0, USUAL_SHARE)

    @classmethod
    def fit(cls, evidence: Floats, first_new: int, prior: Prior) -> Self:
        """The likeliest weights for `evidence`: kinds by rows, the history's first."""
        design, counted = _with_ones(evidence), np.ones(evidence.shape[1])
        coarse = design.astype(np.float32)  # enough for the curvature, which costs the most
        centre = cls.fixed(prior.weights, evidence[:, :first_new]).weights
        precision, least = np.append(prior.doubts**-2.0, 0), np.append(prior.least, -np.inf)
        firmness = np.diag(np.append(precision[:-1], _SHARE_DOUBT**-2))

        def tried(weights: Floats) -> tuple[float, Floats, Likelihood]:
            fit = Likelihood.of(weights @ design, first_new, counted)
            penalty = precision @ (weights - centre) ** 2 / 2
            return fit.log_posterior(first_new) - penalty, weights, fit

        value, weights, fit = tried(centre)
        for steps_left in reversed(range(_NEWTON_STEPS)):
            slope = design @ fit.slope - precision * (weights - centre)
            scaled = coarse * np.sqrt(fit.curvature, dtype=np.float32)
            curvature = (scaled @ scaled.T).astype(np.float64)
            free = np.ix_(*[(weights > least) | (slope > 0)] * 2)
            covariance = np.zeros_like(curvature)
            covariance[free] = np.linalg.inv((curvature + firmness)[free])
            step = covariance @ slope
            if slope @ step < 0.02 or not steps_left:
                break
            reach = np.sqrt(step @ curvature @ step / (curvature[-1, -1] + 1))
            step /= max(reach / _LONGEST_STEP, 1)
            trials = (tried(np.maximum(weights + part * step, least)) for part in (1, 0.4, 0.1))
            if (better := next((trial for trial in trials if trial[0] > value), None)) is None:
                break
            value, weights, fit = better
        return cls(weights, covariance, float(fit.plain_odds[0]), float(fit.share[0]))

    def unless_drifted(self, fallback: Self) -> Self:
        """Give way to `fallback` as the share nears a majority.

        When much of a batch differs from the history, as a rainy day's flights do, what tells the
        two apart is drift, and would bury the few records that are strange.
        """
        trust = 1 / (1 + (self.share / _DRIFT_SHARE) ** 4)
        weights = trust * self.weights + (1 - trust) * fallback.weights
        return self._replace(weights=weights, covariance=trust * self.covariance)

    def weights_without(self, evidence: Floats, in_batch: Flags) -> Floats:
        """Kinds and the intercept by rows: the weights with each row left out in turn."""
        design = _with_ones(evidence)
        odds = _odds_of(self.weights @ design)
        interesting, in_history = odds / (1 + odds), 1 / (1 + (1 + odds) * self.plain_odds)
        slope = (in_batch - 1 + in_history) * interesting
        curvature = in_history * (1 - in_history) * interesting**2
        pulls = (_OVERSTEP * self.covariance) @ design
        pulls *= -slope / np.maximum(1 - curvature * np.einsum("kr,kr->r", pulls, design), 0.2)
        pulls += self.weights[:, None]
        return pulls

    def log_odds(self, evidence: Floats, in_batch: Flags) -> Floats:
        weights = self.weights_without(evidence, in_batch)
        total: Floats = np.einsum("kr,kr->r", weights[:-1], evidence) + weights[-1]
        return total


def _with_ones(evidence: Floats) -> Floats:
    return np.vstack([evidence, np.ones(evidence.shape[1])])
