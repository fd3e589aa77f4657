"""Helman and Bhangoo's detectors, as parts to combine and pass to `oddsift.fit(detector=...)`.

The functions here take the column keywords of `fit`, such as `ignore` and `context`.
"""

from collections.abc import Iterable, Sequence
from dataclasses import fields
from functools import partial
from math import isfinite
from numbers import Integral, Real
from typing import Any

import polars as pl

from oddsift.normal import Normal
from oddsift.ranking.paper.building import built_k_ordered
from oddsift.ranking.paper.measures import measure_named
from oddsift.ranking.paper.projection import History
from oddsift.ranking.paper.search import SIZES, ranked_subsets
from oddsift.ranking.paper.specs import Frequentist, KOrdered, Projected, Surrogate, column_names
from oddsift.runtime.checks import whole_number
from oddsift.runtime.messages import InputError
from oddsift.tables import Options, Table, learn_schema, read

__all__ = [
    "INDEPENDENCE",
    "UNIFORM",
    "Frequentist",
    "KOrdered",
    "Projected",
    "build_k_ordered",
    "measure_subset",
    "search_subsets",
]

UNIFORM = Surrogate.UNIFORM
INDEPENDENCE = Surrogate.INDEPENDENCE


def measure_subset(
    history: Table, columns: Sequence[str], measure: str = "M1", *, seed: int = 0, **roles: Any
) -> float:
    """The value of `columns` by one of M1 to M8. M3, M4, M7 and M8 come as logarithms."""
    chosen, names = measure_named(measure), column_names(columns)
    counted = History(_normal(history, seed, roles).reference)
    return chosen.reported(chosen.log_value(counted, counted.subset(names), seed))


def search_subsets(
    history: Table,
    measure: str = "M1",
    *,
    sizes: Iterable[int] = SIZES,
    size_penalty: float = 0.0,
    seed: int = 0,
    **roles: Any,
) -> pl.DataFrame:
    """The subsets that were tried, best first: their `columns` and their `value`.

    They are ordered by the log of the measure, less `size_penalty` for each column.
    """
    chosen = measure_named(measure)
    wanted = list(sizes) if isinstance(sizes, Iterable) else []
    if not wanted or not all(isinstance(size, Integral) and size > 0 for size in wanted):
        raise InputError(f"sizes must be a list of whole numbers above 0, not {sizes!r}")
    if not isinstance(size_penalty, Real) or not isfinite(size_penalty):
        raise InputError(f"size_penalty must be a finite number, not {size_penalty!r}")
    normal = _normal(history, seed, roles)
    counted = History(normal.reference)
    log_measure = partial(chosen.log_value, counted, seed=seed)
    ranked = ranked_subsets(counted, normal.network, log_measure, wanted, size_penalty)
    return pl.DataFrame(
        [(counted.names(subset), chosen.reported(value)) for subset, value in ranked],
        {"columns": pl.List(pl.String), "value": pl.Float64},
        orient="row",
    )


def build_k_ordered(history: Table, *, seed: int = 0, **roles: Any) -> KOrdered:
    """The detector that `detector="k-ordered"` chooses for this history, to read or to change."""
    return built_k_ordered(_normal(history, seed, roles))


def _normal(history: Table, seed: int, roles: dict[str, Any]) -> Normal:
    unknown = roles.keys() - {field.name for field in fields(Options)}
    if unknown:
        raise InputError(f"unknown keyword {min(unknown)!r}")
    seed, frame = whole_number("seed", seed, least=0), read(history)
    return Normal.fit(learn_schema(frame, Options(**roles)).encode(frame), seed)
