"""The search for the subsets of columns that a measure values most (section 6.3)."""

from collections.abc import Callable, Collection, Iterable
from itertools import combinations
from math import comb

from oddsift.normal.network import Network
from oddsift.ranking.paper.projection import History, Subset
from oddsift.runtime import progress

SIZES = (1, 2, 3, 4)
MOST_EXHAUSTIVE = 1_100  # every subset of ten columns
BEAM_WIDTH = 20
POOL_COLUMNS = 40


def ranked_subsets(
    history: History,
    network: Network,
    log_measure: Callable[[Subset], float],
    sizes: Collection[int] = SIZES,
    size_penalty: float = 0.0,
) -> list[tuple[Subset, float]]:
    """Each subset tried, with its log measure; best first, after `size_penalty` for each column."""
    varied = [column for column, log_domain in enumerate(history.log_domains) if log_domain > 0]
    sizes = {size for size in sizes if size <= len(varied)}
    exhaustive = sum(comb(len(varied), size) for size in sizes) <= MOST_EXHAUSTIVE
    steps = sorted(sizes) if exhaustive else range(1, max(sizes) + 1)
    found: list[tuple[Subset, float]] = []
    level: list[tuple[Subset, float]] = []
    with progress.task("Searching subsets of columns", len(steps)) as advance:
        for size in steps:
            candidates: Iterable[Subset] = combinations(varied, size)
            if not exhaustive and size > 1:
                ranked = [subset for subset, _ in level]
                candidates = sorted(_grown(ranked, history) | _related(network, size))
            values = {
                subset: log_measure(subset) for subset in candidates if history.can_flag(subset)
            }
            level = sorted(values.items(), key=lambda item: -item[1])
            found += level if size in sizes else []
            advance(1)
    return sorted(found, key=lambda item: size_penalty * len(item[0]) - item[1])


def _grown(ranked: list[Subset], history: History) -> set[Subset]:
    """The best subsets, each with one more of the best columns or of the context columns."""
    if not ranked:
        return set()
    pool = list(dict.fromkeys(column for subset in ranked for column in subset))
    beam = ranked[: POOL_COLUMNS if len(ranked[0]) == 1 else BEAM_WIDTH]
    context = [position for position, column in enumerate(history.columns) if column.context]
    return {
        tuple(sorted((*subset, column)))
        for subset in beam
        for column in pool[:POOL_COLUMNS] + context[:POOL_COLUMNS]
        if column not in subset
    }


def _related(network: Network, size: int) -> set[Subset]:
    """Columns that the network joins. Each may look plain alone, and so never enter the beam."""
    return {
        tuple(sorted((*parents, node.column)))
        for node in network.nodes
        for parents in combinations(node.parents, size - 1)
    }
