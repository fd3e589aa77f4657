"""Choosing a detector from the history alone: the paper's instantiation module (section 6.3)."""

from itertools import zip_longest

import numpy as np

from oddsift.normal import Normal
from oddsift.ranking.paper.measures import Measure
from oddsift.ranking.paper.projection import History, Projection, Subset
from oddsift.ranking.paper.search import ranked_subsets
from oddsift.ranking.paper.specs import KOrdered, Projected, Surrogate

SEARCH_ROWS = 10_000
MOST_SUBSETS = 10
# The shares of the history that lie above the cuts, one round of parts for each.
TAILS = (0.002, 0.01, 0.05, 0.2)


def best_subset(normal: Normal, surrogate: Surrogate) -> Subset:
    """By M1 for the uniform surrogate, and by M5 for independence."""
    return _ranked(normal, _search_sample(normal), surrogate)[0]


def built_k_ordered(normal: Normal) -> KOrdered:
    """The best subsets of both surrogates, each repeated with ever milder cuts.

    With all of its cuts in one place, the first subset's mild evidence would outrank the second's
    strong evidence. In rounds, a record's place is set by its rarest subset, whichever that is.
    """
    sample, history = _search_sample(normal), History(normal.reference)
    by_surrogate = [_telling(normal, sample, surrogate) for surrogate in Surrogate]
    chosen = [found for pair in zip_longest(*by_surrogate) for found in pair if found]
    chosen = chosen or [(best_subset(normal, Surrogate.UNIFORM), Surrogate.UNIFORM)]
    cuts = {
        Projected(history.names(subset), surrogate): _cuts(Projection(history, subset, surrogate))
        for subset, surrogate in chosen[:MOST_SUBSETS]
    }
    steps = dict.fromkeys((part, cuts[part][turn]) for turn in range(len(TAILS)) for part in cuts)
    return KOrdered([part for part, _ in steps], [cut for _, cut in steps])


def _search_sample(normal: Normal) -> History:
    return History(normal.reference.take(np.arange(min(len(normal.reference), SEARCH_ROWS))))


def _ranked(normal: Normal, sample: History, surrogate: Surrogate) -> list[Subset]:
    ranked = [subset for subset, _ in ranked_subsets(sample, normal.network, Measure(surrogate))]
    return ranked or [tuple(normal.flaggable.tolist())]  # all constant: only a change can be odd


def _telling(
    normal: Normal, sample: History, surrogate: Surrogate
) -> list[tuple[Subset, Surrogate]]:
    """The best subsets that share no judged column and differ from the surrogate beyond chance."""
    chosen: list[tuple[Subset, Surrogate]] = []
    taken: set[int] = set()
    for subset in _ranked(normal, sample, surrogate):
        if taken.isdisjoint(subset) and len(chosen) < MOST_SUBSETS:
            projection = Projection(sample, subset, surrogate)
            classes = projection.classes()
            # Akaike's rule: the counts must gain more log likelihood than they have classes.
            if -(classes.seen * classes.log_ratio).sum() > len(classes.seen):
                chosen.append((subset, surrogate))
                taken.update(subset[place] for place in projection.judged)
    return chosen


def _cuts(projection: Projection) -> list[tuple[float, ...]]:
    """For each tail, the lowest cut that no more of the history passes, each record left out."""
    usual = projection.own_quantiles([1 - tail for tail in TAILS])
    levels = projection.levels
    # Halfway to the next ratio that can occur, where rounding cannot matter.
    return [
        (float(np.exp((levels[at] + levels[at + 1]) / 2)),) if at + 1 < len(levels) else ()
        for at in np.searchsorted(levels, usual)
    ]
