"""The chance that a record is interesting, and the optimal rules built on it (2.4 and 3.3)."""

from numbers import Real

import numpy as np
from numpy.typing import ArrayLike, NDArray

from oddsift.runtime.messages import InputError
from oddsift.theory.prior import Prior, Reals


def class2_scores(prior: Prior, stream: ArrayLike, history: ArrayLike = ()) -> Reals:
    """For each record of the stream, the chance that it is interesting, given all the data.

    Ranking by it is optimal among all detectors (Theorem 2.2 and Corollary 2.2).
    """
    seen, place = np.unique(prior.positions(stream, "stream"), return_inverse=True)
    chance = chance_under_each_pair(prior)[:, seen]
    return np.asarray(prior.posterior(history, stream) @ chance)[place]


def class1_posterior(prior: Prior, history: ArrayLike = ()) -> Reals:
    """For each record of the space, the chance that it is interesting, given it and the history.

    It classifies optimally, but need not rank optimally (section 3.3). A record that no pair can
    produce is given the prior's share.
    """
    with np.errstate(divide="ignore"):
        joint = prior.log_posterior(history)[:, None] + np.log(prior.mixed)
    # Scaled record by record: a pair that the history all but rules out may be a record's only one.
    possible = joint.max(axis=0) > -np.inf
    weights = np.exp(joint[:, possible] - joint[:, possible].max(axis=0))
    chances = np.full(prior.size, prior.share)
    chances[possible] = np.average(
        chance_under_each_pair(prior)[:, possible], axis=0, weights=weights
    )
    return chances


def class1_classify(
    prior: Prior,
    stream: ArrayLike,
    history: ArrayLike = (),
    *,
    miss: float = 1.0,
    false_alarm: float = 1.0,
) -> NDArray[np.bool_]:
    """Which records to call interesting, each judged alone, at the least expected penalty."""
    chances = class1_posterior(prior, history)[prior.positions(stream, "stream")]
    return _worth_flagging(chances, miss, false_alarm)


def class2_classify(
    prior: Prior,
    stream: ArrayLike,
    history: ArrayLike = (),
    *,
    miss: float = 1.0,
    false_alarm: float = 1.0,
) -> NDArray[np.bool_]:
    """Which records to call interesting, the whole stream seen, at the least expected penalty."""
    return _worth_flagging(class2_scores(prior, stream, history), miss, false_alarm)


def chance_under_each_pair(prior: Prior) -> Reals:
    """P(interesting | record, pair) as [pairs, records]; 0 if the pair cannot give the record."""
    mixed = prior.mixed
    chances = np.zeros(mixed.shape)
    return np.divide(prior.share * prior.interesting, mixed, out=chances, where=mixed > 0)


def _worth_flagging(chances: Reals, miss: float, false_alarm: float) -> NDArray[np.bool_]:
    for name, penalty in (("miss", miss), ("false_alarm", false_alarm)):
        if not isinstance(penalty, Real) or not 0 < penalty < np.inf:
            raise InputError(f"{name} must be a finite penalty above 0, not {penalty!r}")
    return false_alarm * (1 - chances) <= miss * chances
