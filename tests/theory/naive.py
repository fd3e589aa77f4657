"""The paper's definitions, term by term."""

from itertools import combinations, permutations, product
from math import prod

import numpy as np

from oddsift.theory import Prior


def random_prior(seed, size, pairs=3, share=0.3):
    rng = np.random.default_rng(seed)
    normal, interesting = rng.dirichlet(np.full(size, 0.7), (2, pairs))
    return Prior(normal, interesting, rng.random(pairs), share)


def mixed(prior, pair, record):
    share = prior.share
    return (1 - share) * prior.normal[pair, record] + share * prior.interesting[pair, record]


def chance(prior, pair, record):
    return prior.share * prior.interesting[pair, record] / mixed(prior, pair, record)


def joint(prior, pair, history, stream):
    of_history = prod(prior.normal[pair, x] for x in history)
    return prior.weights[pair] * of_history * prod(mixed(prior, pair, x) for x in stream)


def loss(prior, pair, stream, scores):
    total = 0
    for (x, x_score), (y, y_score) in combinations(zip(stream, scores, strict=True), 2):
        if x != y:
            x_below = chance(prior, pair, x) * (1 - chance(prior, pair, y))
            y_below = chance(prior, pair, y) * (1 - chance(prior, pair, x))
            if x_score == y_score:
                total += (x_below + y_below) / 2
            else:
                total += x_below if x_score < y_score else y_below
    return total / (len(stream) * (len(stream) - 1))


def bayes_risk(prior, detector, stream_size, history_size):
    space = range(prior.size)
    return sum(
        joint(prior, pair, history, stream) * loss(prior, pair, stream, detector(stream, history))
        for history in product(space, repeat=history_size)
        for stream in product(space, repeat=stream_size)
        for pair in range(len(prior.weights))
    )


def least_error(prior, history=()):
    """The least error per interesting-normal pair, over every order of the space."""
    weights = np.array([joint(prior, pair, history, ()) for pair in range(len(prior.weights))])
    below = np.einsum("p,px,py->xy", weights / weights.sum(), prior.interesting, prior.normal)
    orders = np.array(list(permutations(range(prior.size))))
    errors = sum(below[orders[:, i], orders[:, j]] for i, j in combinations(range(prior.size), 2))
    return errors.min() + np.trace(below) / 2
