"""Section 6 of the paper on lists of rows, and small tables to try it on."""

from collections import Counter
from itertools import combinations
from math import inf, log, prod

import numpy as np
import polars as pl

from oddsift.normal import Normal
from oddsift.ranking.paper import fit_detector
from oddsift.tables import Options, learn_schema

EXAMPLE_RECORDS = pl.DataFrame(
    {"user": ["fred", "sue", "fred", "sue"], "command": ["execute", "execute", "edit", "edit"]}
)
EXAMPLE_HISTORY = EXAMPLE_RECORDS[np.repeat(range(4), [4, 2, 90, 4])]


def normal_of(history, **roles):
    return Normal.fit(learn_schema(history, Options(**roles)).encode(history), 0)


def scores(detector, history, table, **roles):
    normal = normal_of(history, **roles)
    return fit_detector(detector, normal).scores(normal.schema.encode(table))


def reasons(detector, history, table, **roles):
    normal = normal_of(history, **roles)
    return fit_detector(detector, normal).reasons(normal.schema.encode(table))


def random_table(rng, rows, values=4, columns="abcd"):
    shares = np.arange(values, 0, -1) ** 2
    labels = [None, *(f"v{value}" for value in range(1, values))]
    drawn = rng.choice(values, (len(columns), rows), p=shares / shares.sum())
    return pl.DataFrame({c: [labels[v] for v in at] for c, at in zip(columns, drawn, strict=True)})


def surrogate_mass(rows, values, surrogate):
    by_column = list(zip(*rows, strict=True))
    if surrogate == "uniform":
        return 1 / prod(len(set(column)) for column in by_column)
    return prod(c.count(value) / len(rows) for c, value in zip(by_column, values, strict=True))


def ratios(part, history, table):
    rows = history.select(part.columns).rows()
    found = []
    for values in table.select(part.columns).rows():
        mass, count = surrogate_mass(rows, values, part.surrogate), rows.count(values)
        found.append(round(mass * len(rows) / count, 9) if count else inf if mass else 1)
    return found


def compare(one, other, cuts):
    """Rule 4 for k-ordered detectors, on two records' ratios."""
    for x, y, part_cuts in zip(one, other, cuts, strict=True):
        if x != y and (part_cuts is None or any(min(x, y) < cut <= max(x, y) for cut in part_cuts)):
            return 1 if x > y else -1
    return (one > other) - (one < other)


def separation(history, columns, surrogate):
    """M1 or M5, summed over pairs of records of the space and not over classes."""
    rows = history.select(columns).rows()
    members = prod(history[c].n_unique() for c in history.columns if c not in columns)
    space = [
        (surrogate_mass(rows, values, surrogate) / members, count / len(rows) / members)
        for values, count in Counter(rows).items()
    ] * members
    return sum(abs(mx * ny - my * nx) for (mx, nx), (my, ny) in combinations(space, 2))


def log_likelihood(history, columns):
    rows = history.select(columns).rows()
    members = prod(history[c].n_unique() for c in history.columns if c not in columns)
    return sum(log(rows.count(values) / len(rows) / members) for values in rows)
