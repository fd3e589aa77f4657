"""The best single order of the record space, whatever stream comes (sections 3.2 and 4.2)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from oddsift.runtime.messages import InputError
from oddsift.theory.ordering import best_order
from oddsift.theory.prior import Positions, Prior, Reals
from oddsift.theory.risk import pair_error

MOST_KINDS = 2_000
_NOISE = 1e-12


@dataclass(frozen=True, eq=False)
class Class1Order:
    """An order of the space. No order has a `pair_error` below `bound`."""

    order: Positions  # the records, the one to look at first in front
    scores: Reals  # for each record; higher ranks first
    error: float
    bound: float

    @property
    def exact(self) -> bool:
        """Whether the order is proved optimal."""
        return self.error - self.bound <= _NOISE


def class1_order(prior: Prior, history: ArrayLike = ()) -> Class1Order:
    """The order with the least risk. It does not depend on the prior's share.

    The problem is NP-hard. The order is exact where no more than 20 records are tangled in cycles
    of preference with each other, and otherwise comes from local search, with a lower bound.
    """
    weights = prior.posterior(history)
    live = weights > 0
    # Records that every pair treats alike can sit side by side in an optimal order.
    profiles = np.concatenate([prior.normal[live], prior.interesting[live]])
    kinds, kind_of, copies = np.unique(profiles, axis=1, return_inverse=True, return_counts=True)
    normal, interesting = np.split(kinds * copies, 2)
    with np.errstate(divide="ignore", invalid="ignore"):
        order = np.argsort(-(weights[live] @ interesting) / (weights[live] @ normal), kind="stable")
    gap = 0.0
    if len(normal) > 1:  # under one pair, the ratio is optimal
        refined, gap = best_order(_gains(normal[:, order], interesting[:, order], weights[live]))
        order = order[refined]
    scores = (len(order) - np.argsort(order))[kind_of].astype(np.float64)
    error = pair_error(prior, scores, history)
    return Class1Order(np.argsort(-scores, kind="stable"), scores, error, error - gap)


def _gains(normal: Reals, interesting: Reals, weights: Reals) -> Reals:
    """[x, y]: the error saved by ranking x above y and not below it, from expression (1)."""
    if normal.shape[1] > MOST_KINDS:
        raise InputError(
            f"the prior tells {normal.shape[1]:,} kinds of record apart, "
            f"and class1_order takes at most {MOST_KINDS:,}"
        )
    cost_below = (interesting.T * weights) @ normal
    gains = cost_below - cost_below.T
    # Rounding would turn the ties of a symmetric prior into cycles.
    gains[np.abs(gains) <= _NOISE * (cost_below + cost_below.T)] = 0
    return np.asarray(gains)
