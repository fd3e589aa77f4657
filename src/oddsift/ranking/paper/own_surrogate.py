"""A user's surrogate, turned into a table at fit so that a saved model holds no code."""

from math import prod

import numpy as np
import polars as pl

from oddsift.normal.counts import Counts
from oddsift.ranking.paper.projection import History, Projection, Subset
from oddsift.ranking.paper.specs import OwnSurrogate, Surrogate
from oddsift.runtime.compiled import Floats, Ints
from oddsift.runtime.messages import InputError
from oddsift.tables import Role

MOST_COMBINATIONS = 1_000_000


def tabulated(surrogate: OwnSurrogate, history: History, subset: Subset) -> Counts:
    """Its probability of each combination of seen values, given the context columns."""
    domains = {column: np.flatnonzero(history.value_counts[column]) for column in subset}
    size = prod(map(len, domains.values()))
    if size > MOST_COMBINATIONS:
        raise InputError(
            f"a surrogate of your own takes at most {MOST_COMBINATIONS:,} combinations of values, "
            f"and columns {history.names(subset)} have more"
        )
    grid, repeats = np.empty((len(subset), size), np.int32), size
    for codes, domain in zip(grid, domains.values(), strict=True):
        repeats //= len(domain)
        codes[:] = domain[np.arange(size) // repeats % len(domain)]
    frame = pl.DataFrame([_values(history, *pair) for pair in zip(subset, grid, strict=True)])
    projection = Projection(history, subset, Surrogate.UNIFORM)
    weights = _checked(surrogate(frame, projection.counts.at(grid)), size)
    totals = Counts.of(grid, projection.given, weights).at(grid, projection.given)
    return Counts(grid, np.divide(weights, totals, out=np.zeros(size), where=totals > 0))


def _values(history: History, position: int, codes: Ints) -> pl.Series:
    """A category as its text, a number as the lower end of its bin, a missing value as null."""
    column = history.columns[position]
    known = column.values
    if column.role is Role.NUMBER:
        known = pl.Series(np.append(column.low, column.edges))
    return pl.concat([known.clear(1), known]).gather(codes).alias(column.name)


def _checked(returned: object, size: int) -> Floats:
    try:
        weights = np.asarray(returned, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"the surrogate must return numbers: {error}") from error
    if weights.shape != (size,):
        raise InputError(f"the surrogate must return one weight for each of its {size:,} rows")
    if weights.min() < 0 or not 0 < weights.sum() < np.inf:
        raise InputError("the surrogate's weights must be finite, not negative and not all 0")
    return weights
