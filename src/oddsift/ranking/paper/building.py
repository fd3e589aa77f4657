"""Choosing a detector from the history alone: the paper's instantiation module (section 6.3)."""

from functools import partial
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
TAILS = np.array([0.002, 0.01, 0.05, 0.2])
# A further column has to raise a subset's catch by about this share of it.
_SIZE_PENALTY = 0.1


def best_subset(normal: Normal, surrogate: Surrogate) -> Subset:
    """By M1 for the uniform surrogate, and by M5 for independence."""
    sample = _search_sample(normal)
    ranked = ranked_subsets(sample, normal.network, partial(Measure(surrogate).log_value, sample))
    # With every column constant there is nothing to rank, and only a change can be odd.
    return ranked[0][0] if ranked else tuple(normal.flaggable.tolist())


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


def _telling(
    normal: Normal, sample: History, surrogate: Surrogate
) -> list[tuple[Subset, Surrogate]]:
    """The best subsets that share no judged column and catch more than chance could."""
    ranked = ranked_subsets(
        sample,
        normal.network,
        lambda subset: _log_catch(Projection(sample, subset, surrogate)),
        size_penalty=_SIZE_PENALTY,
    )
    chosen = []
    taken: set[int] = set()
    for subset, log_catch in ranked:
        if taken.isdisjoint(subset) and log_catch > -np.log(sample.rows) / 2:
            chosen.append((subset, surrogate))
            taken.update(column for column in subset if not sample.columns[column].context)
    return chosen


def _log_catch(projection: Projection) -> float:
    """How much more of the surrogate than of the history passes the cuts, on average.

    M1 and M5 sum over the classes that were seen, so they give nothing to a rule that the history
    never breaks, such as two columns that always agree. Here the unseen classes count as caught.
    """
    classes, usual = projection.classes(), projection.own_quantiles(1 - TAILS)
    masses = np.exp(classes.log_surrogate) * classes.among / projection.history.rows
    missed = ((classes.log_ratio <= usual[:, None]) * masses).sum(axis=1)
    catch = (np.where(usual < np.inf, 1 - missed, 0) - TAILS).mean()
    return float(np.log(catch)) if catch > 0 else -np.inf


def _cuts(projection: Projection) -> list[tuple[float, ...]]:
    """For each tail, the lowest cut that no more of the history passes, each record left out."""
    levels = projection.levels
    # Halfway to the next ratio that can occur, where rounding cannot matter.
    return [
        (float(np.exp((levels[at] + levels[at + 1]) / 2)),) if at + 1 < len(levels) else ()
        for at in np.searchsorted(levels, projection.own_quantiles(1 - TAILS))
    ]
