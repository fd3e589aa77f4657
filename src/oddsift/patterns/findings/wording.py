"""Sets of items, in words."""

import numpy as np

from oddsift.patterns.items import RARE
from oddsift.patterns.pool import Pool
from oddsift.runtime.compiled import Flags, Ints
from oddsift.tables.text import briefly

_MOST_NAMED = 6


def column_name(pool: Pool, position: int) -> str:
    return pool.records.schema.columns[int(pool.columns[position])].name


def value_name(pool: Pool, position: int, item: int) -> str:
    code = pool.items.codes[pool.items.span(position)][item]
    return "a rare value" if code == RARE else pool.records.label(pool.columns[position], code)


def range_name(pool: Pool, position: int, allowed: Flags) -> str:
    """By the least and greatest numbers that the pool has in the range."""
    values = pool.records.numbers[pool.records.schema.numeric.index(pool.columns[position])]
    inside = values[allowed[pool.items.of_rows[position]]]
    if allowed[0] or not len(inside):
        return "missing"
    low, high = inside.min(), inside.max()
    if low == high:
        return briefly(low)
    if high == np.nanmax(values):
        return f"{briefly(low)} or more"
    return (
        f"{briefly(high)} or less"
        if low == np.nanmin(values)
        else f"{briefly(low)} to {briefly(high)}"
    )


def _named(pool: Pool, position: int, item: int, members: Ints) -> str:
    """The item of rare values is given with the one that is commonest among `members`."""
    name, column = value_name(pool, position, item), pool.columns[position]
    holders = members[pool.items.of_rows[position, members] == item]
    if pool.items.codes[pool.items.span(position)][item] != RARE or not len(holders):
        return name
    code = int(np.bincount(pool.records.codes[column, holders]).argmax())
    return f"{name} such as {pool.records.label(column, code)}"


def _listed(pool: Pool, position: int, items: Ints, members: Ints) -> str:
    names = [_named(pool, position, item, members) for item in items[:_MOST_NAMED]]
    more = f" and {len(items) - _MOST_NAMED:,} more" if len(items) > _MOST_NAMED else ""
    return "{" + ", ".join(names) + more + "}"


def condition(pool: Pool, position: int, allowed: Flags, members: Ints) -> str:
    name, items = column_name(pool, position), pool.items
    codes, present = items.codes[items.span(position)], items.distinct[items.span(position)] > 0
    inside, outside = np.flatnonzero(allowed & present), np.flatnonzero(~allowed & present)
    if codes[inside].tolist() == [0]:
        return f"{name} is missing"
    if codes[outside].tolist() == [0] and len(inside) > 1:
        return f"{name} is filled in"
    if items.ordered[position]:
        text = range_name(pool, position, allowed)
        return f"{name} is {text}" if " " in text else f"{name} = {text}"
    if len(inside) == 1:
        verb = "is" if codes[inside[0]] == RARE else "="
        return f"{name} {verb} {_named(pool, position, inside[0], members)}"
    if len(inside) > _MOST_NAMED and len(outside) < len(inside) / 2:
        return f"{name} not in {_listed(pool, position, outside, members)}"
    return f"{name} in {_listed(pool, position, inside, members)}"
