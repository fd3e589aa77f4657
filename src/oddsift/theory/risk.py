"""What a ranking costs: loss, Bayes risk, and the error per pair (sections 2.3 and 3.1)."""

from collections.abc import Callable, Iterator
from itertools import combinations_with_replacement
from math import comb, lgamma

import numpy as np
from numpy.typing import ArrayLike

from oddsift.runtime.checks import whole_number
from oddsift.runtime.messages import InputError
from oddsift.theory.posterior import chance_under_each_pair
from oddsift.theory.prior import Positions, Prior, Reals, numbers

MOST_CASES = 200_000


def loss(prior: Prior, stream: ArrayLike, scores: ArrayLike, history: ArrayLike = ()) -> float:
    """The expected loss of ranking `stream` by `scores`, one for each of its records.

    Each two unlike records cost the chance that the lower is interesting and the higher normal,
    and a tie costs the mean of both orders. The sum is divided by k(k - 1), for k records.
    With a prior of one pair this is the paper's L; with more, its mean over the posterior.
    """
    records = prior.positions(stream, "stream")
    given = _scores(scores, len(records), "stream")
    seen, first, place, counts = np.unique(
        records, return_index=True, return_inverse=True, return_counts=True
    )
    if (given[first][place] != given).any():
        raise InputError("scores must be equal for equal records of the stream")
    if len(records) < 2:
        return 0.0
    chance = chance_under_each_pair(prior)[:, seen]
    errors = _unlike_errors((1 - chance) * counts, chance * counts, given[first])
    return float(prior.posterior(history, stream) @ errors) / (len(records) * (len(records) - 1))


def bayes_risk(
    prior: Prior,
    detector: Callable[[Positions, Positions], ArrayLike],
    stream_size: int,
    history_size: int = 0,
) -> float:
    """The exact mean loss of `detector(stream, history)` over all data of these sizes.

    The detector gives a score for each record of the stream. Order carries no evidence, so it is
    called once for each sorted history and stream.
    """
    cases = 1
    for name, size in (("stream_size", stream_size), ("history_size", history_size)):
        if whole_number(name, size, least=0) > MOST_CASES:
            raise InputError(f"{name} must be at most {MOST_CASES:,}")
        cases *= comb(prior.size + size - 1, size)
    if cases > MOST_CASES:
        raise InputError(
            f"these sizes give over {MOST_CASES:,} histories and streams: "
            "use smaller ones, or class1_risk for a detector that ignores the stream"
        )
    risk = 0.0
    for history, history_orders in _sorted_sequences(prior.size, history_size):
        for stream, stream_orders in _sorted_sequences(prior.size, stream_size):
            log_chance = np.logaddexp.reduce(prior.log_joint(history, stream))
            if log_chance > -np.inf:
                chance = float(np.exp(log_chance + history_orders + stream_orders))
                risk += chance * loss(prior, stream, detector(stream, history), history)
    return risk


def class1_risk(prior: Prior, scores: ArrayLike, history: ArrayLike = ()) -> float:
    """The risk, given the history, of fixed `scores`, one for each record of the space.

    It is the same for every length of stream (Theorem 3.1).
    """
    errors = _unlike_errors(prior.normal, prior.interesting, _scores(scores, prior.size, "space"))
    return prior.share * (1 - prior.share) * float(prior.posterior(history) @ errors)


def pair_error(prior: Prior, scores: ArrayLike, history: ArrayLike = ()) -> float:
    """The chance that fixed `scores` put a normal record above an interesting one: 1 - AUC.

    A tie counts half, also between equal records. It orders detectors as `class1_risk` does.
    """
    errors = _errors(prior.normal, prior.interesting, _scores(scores, prior.size, "space"))
    return float(prior.posterior(history) @ errors)


def _errors(normal: Reals, interesting: Reals, scores: Reals) -> Reals:
    """For each row, the sum of interesting[x] * normal[y] where x ranks below y, ties halved."""
    order = np.argsort(scores)
    starts = np.unique(scores[order], return_index=True)[1]
    normal_at = np.add.reduceat(normal[:, order], starts, axis=1)
    interesting_at = np.add.reduceat(interesting[:, order], starts, axis=1)
    below = np.cumsum(interesting_at, axis=1) - interesting_at / 2
    return np.asarray((normal_at * below).sum(axis=1))


def _unlike_errors(normal: Reals, interesting: Reals, scores: Reals) -> Reals:
    alike = (normal * interesting).sum(axis=1) / 2
    return np.asarray(np.maximum(_errors(normal, interesting, scores) - alike, 0))


def _scores(scores: ArrayLike, size: int, place: str) -> Reals:
    values = numbers(scores, "scores")
    if values.shape != (size,):
        raise InputError(f"scores must hold a number for each of the {size} records of the {place}")
    return values


def _sorted_sequences(space: int, length: int) -> Iterator[tuple[Positions, float]]:
    """Each sorted sequence of records, with the log of the number of its orders."""
    for sequence in combinations_with_replacement(range(space), length):
        records = np.array(sequence, dtype=np.intp)
        repeats = np.unique(records, return_counts=True)[1]
        yield records, lgamma(length + 1) - sum(lgamma(count + 1) for count in repeats)
